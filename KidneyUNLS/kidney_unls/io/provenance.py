"""Whether stored results were made from these images, with this model and these settings."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..core.errors import KidneyUNLSError, ReadError
from ..core.labels import KEYS
from ..core.segmentation import Settings
from ..core.series import Series
from ..core.times import GIVEN_BY_USER
from ..network.model import Model
from .curves import read_curves
from .layout import COMPARTMENTS, CURVES, LABELS
from .reading import read_input
from .summary import FORMAT_VERSION, Summary, recorded_settings
from .volume_files import read_volume_file

_SAME_PLACE_MM = 0.01  # a NIfTI header holds single precision
_SAME_TIME_S = 0.001
_BUNDLED = "kidney-unls-"  # how the name of every bundled model starts
# Format 1's kidney curves came from the outline that most frames agreed on. That of one frame gives
# a mean this close; its compartments give the stored seven figures.
_SAME_MEAN, _NEAR_MEAN = 1e-4, 0.05
_PARTS = ("cortex", "medulla", "collecting")
_FORMAT_1_REGIONS = [*(f"{key}_{part}" for key in KEYS.values() for part in _PARTS), "artery"]


def series_behind(
    study: Path, results: Path, summary: Summary, options: Mapping[str, Any]
) -> Series | None:
    """The study's images, read as they were for the results; None if those are of other images."""
    _, _, slices, frames = summary["size"]
    third_axis = "space" if frames == 1 else "time" if slices == 1 else "auto"
    options = {"third_axis": third_axis, **summary["reading"], **options}
    try:
        readings: Iterable[Series] = [read_input(study, **options)]
    except ReadError as error:
        if not error.choices or options.get("series") is not None:
            raise
        numbers = range(1, len(error.choices) + 1)  # the choice was not recorded
        readings = filter(None, (_read_if_sound(study, options | {"series": n}) for n in numbers))
    return next((one for one in readings if _is_made_from(one, results, summary)), None)


def _read_if_sound(study: Path, options: Mapping[str, Any]) -> Series | None:
    with suppress(KidneyUNLSError):
        return read_input(study, **options)
    return None


def _is_made_from(series: Series, folder: Path, summary: Summary) -> bool:
    """Whether the results are of these pixels, in this place and at these times."""
    if list(series.pixels.shape[::-1]) != summary["size"] or not _has_times(series, summary):
        return False
    if (images := summary["images"]) is None:
        return _reproduces_curves(series, folder, summary)
    return images["fingerprint"] == series.fingerprint and np.allclose(
        images["affine"], series.affine, rtol=0, atol=_SAME_PLACE_MM
    )


def is_made_with(settings: Settings, model: Model, summary: Summary) -> bool:
    """Whether the results are what these settings ask for.

    The defaults of an earlier version, its bundled model among them, count as the defaults.
    """
    wanted, used = recorded_settings(settings), summary["settings"]
    if settings.kidneys == "auto":  # what was known of one patient is no setting of a cohort
        del wanted["kidneys"]
    if not is_of_earlier_version(summary):
        return wanted.items() <= used.items() and summary["model_digest"] == model.digest
    defaults = recorded_settings(Settings())
    chosen = {key for key, value in wanted.items() if value != defaults[key]} | {"method"}
    is_same_model = summary["model"] == model.name or (
        settings.model is None and summary["model"].startswith(_BUNDLED)
    )
    return is_same_model and all(used.get(key) == wanted[key] for key in chosen)


def is_of_earlier_version(summary: Summary) -> bool:
    return (summary["format_version"], summary["version"]) != (FORMAT_VERSION, __version__)


def _has_times(series: Series, summary: Summary) -> bool:
    """Times that the files did not give, or that the user overruled, cannot disagree with them."""
    stored = summary["times_s"]
    if series.time_source != GIVEN_BY_USER and (
        stored is None or summary["time_source"] == GIVEN_BY_USER
    ):
        return True
    return (
        stored is not None
        and series.times_s is not None
        and np.allclose(stored, series.times_s, rtol=0, atol=_SAME_TIME_S)
    )


def _reproduces_curves(series: Series, folder: Path, summary: Summary) -> bool:
    """Format 1 has no fingerprint, but its curves hold means of the key frame's pixels."""
    regions, frame = read_volume_file(folder / COMPARTMENTS), summary["function"]["frame"]
    if not regions.same_grid(series):
        return False
    if not summary["function"]["kidneys"]:
        return True
    masks = {name: regions.pixels[0] == n for n, name in enumerate(_FORMAT_1_REGIONS, 1)}
    tolerance = _SAME_MEAN
    if not regions.pixels.any():  # without contrast
        labels = read_volume_file(folder / LABELS).pixels[frame]
        masks, tolerance = {key: labels == label for label, key in KEYS.items()}, _NEAR_MEAN
    return all(
        np.isclose(series.pixels[frame][masks[name]].mean(dtype=float), curve[frame], tolerance)
        for name, curve in read_curves(folder / CURVES).signals.items()
        if name in masks and masks[name].any()
    )
