"""The folder that `kidney-unls segment` writes."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import reading
from ..core.segmentation import Segmentation
from ..core.series import Series
from ..function.measure import Function, measure_function
from ..report.picture import outlines_picture
from .extras import check_extras, files_of, write_extras
from .labelmaps import write_labelmaps
from .layout import (
    ARTERIAL_SLICE,
    COMPARTMENTS,
    CURVES,
    ENHANCEMENT,
    EXCRETION,
    EXTRAS,
    KEY_FRAME,
    LABELS,
    MAP_FILES,
    PICTURE,
    REPORT,
    SUMMARY,
)
from .nifti import write_nifti
from .record import digest_of, files_named, read_record
from .staging import check_writable, staged
from .summary import Summary, summarise, to_json

_ALWAYS = (LABELS, PICTURE, CURVES, COMPARTMENTS, ENHANCEMENT, KEY_FRAME)
# What an earlier run may have left. It goes with that run's results, so that nothing stale stays.
_OPTIONAL = (REPORT, EXCRETION, ARTERIAL_SLICE, *MAP_FILES.values(), *EXTRAS.values())


def write_results(
    series: Series,
    result: Segmentation,
    folder: Path | str,
    *,
    function: Function | None = None,
    extras: Collection[str] = (),
    reading_options: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> Summary:
    """Write labels, curves, maps, a picture and the summary.

    Args:
        series: The images that `result` was made from; others are refused.
        result: The segmentation.
        folder: Where to write. It is made if need be.
        function: The measurements, if they were made already.
        extras: What `--save` takes, such as "probability".
        reading_options: The options that the series was read with, to be recorded.
        overwrite: Replace earlier results. Nothing else is ever replaced.

    Returns:
        What summary.json holds.

    Example:
        >>> write_results(series, segment(series), "results")["message"]
        'Found: right kidney, left kidney.'
    """
    result.check_belongs_to(series)
    check_extras(series, extras)
    function = function or measure_function(series, result)
    summary = summarise(series, result, function, reading_options)
    volumes = volumes_of(series, result, function)
    beside = arterial_slice_of(series, function)
    names = [
        LABELS,
        PICTURE,
        CURVES,
        *volumes,
        *([ARTERIAL_SLICE] if beside else []),
        *files_of(extras),
    ]
    with staged(
        Path(folder),
        [*names, SUMMARY],
        overwrite=overwrite,
        stale=_OPTIONAL,
        inputs=series.source_files,
    ) as scratch:
        write_labelmaps(replace(series, pixels=result.labels), scratch / LABELS)
        for name, values in volumes.items():
            write_nifti(scratch / name, values, series)
        if beside:
            write_nifti(scratch / ARTERIAL_SLICE, beside.pixels, beside.affine)
        (scratch / PICTURE).write_bytes(outlines_picture(series, result, function.frame))
        (scratch / CURVES).write_text(function.curves.to_csv(), newline="")
        write_extras(series, result, function, scratch, extras)
        files = (file for name in names for file in files_named(scratch, name))
        summary["files"] = {file: digest_of(scratch / file) for file in files}
        (scratch / SUMMARY).write_text(to_json(summary), newline="")
    return summary


def check_results_free(
    folder: Path, extras: Collection[str], *, overwrite: bool, inputs: Collection[Path] = ()
) -> None:
    """Refuse at once what `write_results` would refuse after the work."""
    names = [*_ALWAYS, *files_of(extras), SUMMARY]
    check_writable(folder, names, overwrite=overwrite, stale=_OPTIONAL, inputs=inputs)


def volumes_of(series: Series, result: Segmentation, function: Function) -> dict[str, Array]:
    """The volumes (k, j, i) that a report is drawn from, by their files' names."""
    volumes = {
        COMPARTMENTS: function.regions,
        ENHANCEMENT: function.enhancement,
        KEY_FRAME: series.pixels[function.frame],
        **{MAP_FILES[key]: values for key, values in function.maps.items()},
    }
    if isinstance(baseline := function.numbers["baseline_frames"], int):
        volumes[EXCRETION] = _late_enhancement(series, result, baseline)
    return volumes


def arterial_slice_of(series: Series, function: Function) -> Series | None:
    """If the artery was measured on a slice of its own: that image, then the region as a frame."""
    if series.arterial_slice is None or function.artery_beside is None:
        return None
    frame, region = function.artery_beside
    image = series.arterial_slice.pixels[frame]
    return Series(np.stack([image, region.astype(image.dtype)]), series.arterial_slice.affine)


def changed_files(folder: Path, summary: Summary, names: Collection[str]) -> list[str]:
    """Those of `names` that are no longer what was written with this summary."""

    def is_changed(name: str) -> bool:
        with reading(folder / name):
            return not (folder / name).exists() or digest_of(folder / name) not in recorded[name]

    recorded = read_record(folder) | {name: [digest] for name, digest in summary["files"].items()}
    return [name for name in names if name in recorded and is_changed(name)]


def changed_flag(name: str) -> str:
    return f"{name} has been changed or removed since the numbers were measured."


def _late_enhancement(series: Series, result: Segmentation, baseline_frames: int) -> Array:
    """The last frame less the unenhanced one that was taken at the most similar depth of breath."""
    frames = [n for n in range(series.frames) if n not in series.unmeasurable_frames]
    before, last = frames[:baseline_frames], frames[-1]
    apart = np.zeros(len(before))
    for kidney in result.evidence.kidneys:
        apart += np.linalg.norm(kidney.motion[before] - kidney.motion[last], axis=1)
    late, early = series.pixels[last], series.pixels[before[int(apart.argmin())]]
    return np.maximum(late, early) - early
