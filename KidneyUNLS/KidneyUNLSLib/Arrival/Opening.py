"""What every way of arriving has in common."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import slicer


def openSeries(load: Callable[[Any], Any], onError: Callable[[str], object]) -> Any:
    """Load a series with the Logic, and show it in the module. Returns its node, or None."""
    from kidney_unls.core.errors import KidneyUNLSError, ReadError
    from KidneyUNLSLib import Dependencies

    try:
        if not Dependencies.ensure():
            return None
        from KidneyUNLSLib import KidneyUNLSLogic

        logic = KidneyUNLSLogic(slicer.mrmlScene)
        with slicer.util.WaitCursor():
            node = load(logic)
    except KidneyUNLSError as error:
        # Slicer logs the message, and a file's name may be a patient's.
        onError(error.cause if isinstance(error, ReadError) else str(error))
        return None
    if slicer.util.mainWindow() is not None:
        slicer.util.selectModule("KidneyUNLS")
    logic.setUpViews()
    return node
