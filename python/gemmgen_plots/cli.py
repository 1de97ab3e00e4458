"""gemmgen-plot ratio|against-m|roofline|ladder RESULTS.csv -o FIGURE.png"""

import argparse
import csv
import io
import os
import sys
from pathlib import Path

from gemmgen_plots.rows import read_rows


def _write_whole(path: Path, data: bytes) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def main(arguments: list[str] | None = None) -> int:
    try:
        import matplotlib

        from gemmgen_plots.figures import FIGURES
    except ImportError:
        print("error: plots need matplotlib; pip install 'gemmgen[plots]'", file=sys.stderr)
        return 1
    parser = argparse.ArgumentParser(
        prog="gemmgen-plot", description="Plots the CSV of gemmlab bench."
    )
    parser.add_argument("figure", choices=FIGURES)
    parser.add_argument("results", type=Path)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, help="a .png, .svg or .pdf file"
    )
    options = parser.parse_args(arguments)
    if options.output.suffix.lower() not in (".png", ".svg", ".pdf"):
        parser.error(f"{options.output} must end in .png, .svg or .pdf")
    try:
        rows, failed = read_rows(options.results)
        image = io.BytesIO()
        with matplotlib.rc_context({"text.parse_math": False}):
            FIGURES[options.figure](rows).savefig(image, format=options.output.suffix[1:].lower())
        _write_whole(options.output, image.getvalue())
    except (OSError, ValueError, csv.Error) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    if failed:
        print(f"{failed} row(s) have no time and were left out", file=sys.stderr)
    print(options.output)
    return 0
