"""The `kidney-unls` command."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from ..core.errors import KidneyUNLSError
from .parser import build_parser


def run() -> NoReturn:
    """The command as a process of its own, which may cut corners that a library may not."""
    # Our matrices are small: BLAS threads would only spin on the cores that the network needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)  # importing makes many objects and no garbage
    if sys.argv[1:2] == ["segment"]:
        # nibabel imports pydicom if it can, which takes a tenth of a short run.
        sys.modules["pydicom"] = None  # type: ignore[assignment]
        import nibabel  # noqa: F401

        del sys.modules["pydicom"]
    status = main()
    gc.freeze()  # nothing is left to free that the system will not
    sys.exit(status)


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit status: 0 done, 1 failed, 2 wrong usage, 130 interrupted."""
    options = build_parser().parse_args(arguments)
    try:
        return options.run(options) or 0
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
