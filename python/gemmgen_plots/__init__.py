"""Plots of the CSV that `gemmlab bench` writes. Needs matplotlib, and not PyTorch."""
