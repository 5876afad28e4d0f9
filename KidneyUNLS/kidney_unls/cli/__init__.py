"""The `kidney-unls` command."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

from ..errors import KidneyUNLSError
from .arguments import build_parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit status: 0 done, 1 failed, 2 wrong usage, 130 interrupted."""
    options = build_parser().parse_args(arguments)
    # Our matrices are small: BLAS threads would only spin on the cores that the network needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from . import commands  # after parsing, so that --help does not wait for NumPy

    try:
        return getattr(commands, options.command)(options) or 0
    except KidneyUNLSError as error:
        print(error, file=sys.stderr)
    except MemoryError:
        print(
            "There is not enough memory for this series. Crop it or leave frames out.",
            file=sys.stderr,
        )
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    return 1
