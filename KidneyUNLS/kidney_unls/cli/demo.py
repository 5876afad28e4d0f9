"""`kidney-unls demo`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from .function import add_acquisition
from .options import (
    add_overwrite,
    add_running,
)
from .segment import check_output, segment_and_write


def add_options(parser: ArgumentParser) -> None:
    add_running(parser)
    add_acquisition(parser)
    add_overwrite(parser)


def run(options: Namespace) -> None:
    from ..evaluation.phantom import simulate_series

    options.save = [*options.save, "series"]
    check_output(options)
    print("This series is simulated: it is not a patient's.")
    segment_and_write(simulate_series(protocol=True).series, options)
