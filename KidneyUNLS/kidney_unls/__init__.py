"""Kidney segmentation and function from DCE-MRI. For research only; not a medical device."""

from __future__ import annotations

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names are imported on first use, so that the command and Slicer start quickly.
_MODULES = {
    "core.errors": ("KidneyUNLSError", "ReadError"),
    "core.series": ("Series",),
    "io.reading": ("read_series",),
    "core.segmentation": ("Segmentation", "Settings"),
    "pipeline": ("segment", "evolve"),
    "editing.contour": ("inside_contour",),
    "editing.correction": ("correct", "correct_outline", "relabel", "remove_kidney"),
    "evaluation.scoring": ("evaluate",),
    "evaluation.phantom": ("simulate_series",),
    "function.measure": ("measure_function",),
    "function.analysis": ("analyse_curves",),
    "function.curves": ("read_curves",),
    "io.results": ("write_results",),
    "io.labelmaps": ("write_labelmaps",),
}
__all__ = [name for names in _MODULES.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
