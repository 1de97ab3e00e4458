"""The figures."""

import statistics
from collections.abc import Callable

from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from gemmgen_plots.rows import Row

AHEAD, BEHIND, RIVAL = "tab:blue", "tab:orange", "tab:gray"


def _number_plainly(*log_axes: Axis) -> None:
    """The usual labels are in math markup, which is switched off so that names stay text."""
    for axis in log_axes:
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(LogFormatter())


def ratio(rows: list[Row]) -> Figure:
    """A bar for each row, from parity with cuBLAS."""
    figure = Figure(figsize=(9, 1.5 + 0.25 * len(rows)), layout="constrained")
    axes = figure.subplots()
    repeated = len({row.label for row in rows}) < len(rows)
    bars = axes.barh(
        range(len(rows)),
        [row.ratio - 1 for row in rows],
        left=1,
        color=[AHEAD if row.ratio >= 1 else BEHIND for row in rows],
    )
    axes.bar_label(bars, [f"{row.ratio:.2f}" for row in rows], padding=2)
    axes.set_yticks(
        range(len(rows)), [f"{row.label} {row.kernel}" if repeated else row.label for row in rows]
    )
    axes.invert_yaxis()
    axes.axvline(1, color=RIVAL)
    axes.use_sticky_edges = False
    axes.margins(x=0.12, y=0.01)
    mean = statistics.geometric_mean(row.ratio for row in rows)
    axes.set(xlabel=f"cuBLAS's time over ours; geometric mean {mean:.3f}", title=rows[0].gpu)
    return figure


def against_m(rows: list[Row]) -> Figure:
    """A dot for each row, which suits the hundreds of `--serving`."""
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    colours = [AHEAD if row.ratio >= 1 else BEHIND for row in rows]
    axes.scatter([row.m for row in rows], [row.ratio for row in rows], color=colours, s=14)
    axes.axhline(1, color=RIVAL)
    mean = statistics.geometric_mean(row.ratio for row in rows)
    axes.set(xscale="log", xlabel="M", ylabel="cuBLAS's time over ours")
    axes.set_title(f"{rows[0].gpu}: geometric mean {mean:.3f}")
    _number_plainly(axes.xaxis)
    return figure


def roofline(rows: list[Row]) -> Figure:
    """Speed against arithmetic intensity, under the datasheet's roofs where the file has them."""
    figure = Figure(figsize=(8, 5.5), layout="constrained")
    axes = figure.subplots()
    intensities = [row.intensity for row in rows]
    axes.scatter(
        intensities, [row.cublas_tflops for row in rows], color=RIVAL, marker="x", label="cuBLAS"
    )
    axes.scatter(intensities, [row.tflops for row in rows], color=AHEAD, s=16, label="gemmgen")
    for peak, bandwidth in sorted(
        {
            (row.peak_tflops, row.peak_gb_per_s)
            for row in rows
            if row.peak_tflops and row.peak_gb_per_s
        }
    ):
        ridge = 1e3 * peak / bandwidth
        xs = [min(*intensities, ridge) / 2, ridge, max(*intensities, ridge) * 2]
        axes.plot(
            xs,
            [min(peak, x * bandwidth / 1e3) for x in xs],
            linewidth=1,
            label=f"{peak:g} TFLOP/s, {bandwidth:g} GB/s",
        )
    axes.set(
        xscale="log",
        yscale="log",
        xlabel="FLOP for each byte of least traffic",
        ylabel="TFLOP/s",
        title=rows[0].gpu,
    )
    _number_plainly(axes.xaxis, axes.yaxis)
    axes.legend()
    return figure


def ladder(rows: list[Row]) -> Figure:
    """Each kernel's speed, with a line for each shape."""
    figure = Figure(figsize=(9, 5.5), layout="constrained")
    axes = figure.subplots()
    kernels = list(dict.fromkeys(row.kernel for row in rows))
    for index, shape in enumerate(dict.fromkeys(row.shape for row in rows)):
        mine = [row for row in rows if row.shape == shape]
        places = [kernels.index(row.kernel) for row in mine]
        axes.plot(places, [row.tflops for row in mine], marker="o", color=f"C{index}", label=shape)
        axes.plot(
            places,
            [row.cublas_tflops for row in mine],
            ":",
            drawstyle="steps-mid",
            color=f"C{index}",
            label="cuBLAS",
        )
    axes.set_xticks(
        range(len(kernels)),
        [name.removeprefix("ladder_") for name in kernels],
        rotation=45,
        ha="right",
    )
    axes.set(yscale="log", ylabel="TFLOP/s", title=rows[0].gpu)
    _number_plainly(axes.yaxis)
    axes.legend()
    return figure


FIGURES: dict[str, Callable[[list[Row]], Figure]] = {
    "ratio": ratio,
    "against-m": against_m,
    "roofline": roofline,
    "ladder": ladder,
}
