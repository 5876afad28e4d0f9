"""Kidney segmentation and function from DCE-MRI. For research only; not a medical device."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

# Editors read these imports. At run time each name is imported on first use, from _MODULES, so
# that the command and Slicer start quickly.
if TYPE_CHECKING:
    from .core.contours import inside_contour as inside_contour
    from .core.errors import KidneyUNLSError as KidneyUNLSError
    from .core.errors import ReadError as ReadError
    from .core.flags import Flag as Flag
    from .core.segmentation import Segmentation as Segmentation
    from .core.segmentation import Settings as Settings
    from .core.series import Series as Series
    from .editing.contour import offer_contour as offer_contour
    from .editing.correction import correct as correct
    from .editing.correction import correct_outline as correct_outline
    from .editing.correction import relabel as relabel
    from .editing.correction import remove_kidney as remove_kidney
    from .editing.prompting import refine as refine
    from .editing.prompting import segment_contour as segment_contour
    from .evaluation.phantom import simulate_series as simulate_series
    from .evaluation.scoring import evaluate as evaluate
    from .function.acquisition import Acquisition as Acquisition
    from .function.analysis import analyse_curves as analyse_curves
    from .function.measure import measure_function as measure_function
    from .io.curves import read_curves as read_curves
    from .io.labelmaps import write_labelmaps as write_labelmaps
    from .io.reading import read_series as read_series
    from .io.results import write_results as write_results
    from .pipeline import segment as segment
    from .report.follow_up import write_follow_up as write_follow_up
    from .report.report import write_report as write_report
    from .watching import evolve as evolve
    from .watching import watch as watch

_MODULES = {
    "core.errors": ("KidneyUNLSError", "ReadError"),
    "core.flags": ("Flag",),
    "core.segmentation": ("Segmentation", "Settings"),
    "core.series": ("Series",),
    "core.contours": ("inside_contour",),
    "editing.correction": ("correct", "correct_outline", "relabel", "remove_kidney"),
    "editing.contour": ("offer_contour",),
    "editing.prompting": ("refine", "segment_contour"),
    "evaluation.phantom": ("simulate_series",),
    "evaluation.scoring": ("evaluate",),
    "function.analysis": ("analyse_curves",),
    "function.acquisition": ("Acquisition",),
    "function.measure": ("measure_function",),
    "io.curves": ("read_curves",),
    "io.labelmaps": ("write_labelmaps",),
    "io.reading": ("read_series",),
    "io.results": ("write_results",),
    "report.follow_up": ("write_follow_up",),
    "report.report": ("write_report",),
    "watching": ("evolve", "watch"),
    "pipeline": ("segment",),
}
__all__ = [name for names in _MODULES.values() for name in names]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if not TYPE_CHECKING:  # or editors would accept any misspelt name

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f".{module}", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
