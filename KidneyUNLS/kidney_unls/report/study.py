"""All that a report is made from: in memory, or read from a results folder."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..core.arrays import Array
from ..core.errors import ReadError, reading
from ..core.segmentation import Segmentation
from ..core.series import Series
from ..function.curves import Curves
from ..function.measure import Function
from ..io.curves import read_curves
from ..io.layout import (
    ARTERIAL_SLICE,
    COMPARTMENTS,
    CURVES,
    EXCRETION,
    KEY_FRAME,
    LABELS,
    MAP_FILES,
    PICTURE,
    SUMMARY,
)
from ..io.results import arterial_slice_of, changed_files, changed_flag, volumes_of
from ..io.summary import Summary, flags_of, read_summary, summarise
from ..io.volume_files import read_volume_file
from .picture import outlines_picture

_FINGERPRINT_DIGITS = 12  # as many as a reader would compare by eye
_VOLUMES = (LABELS, COMPARTMENTS, KEY_FRAME, EXCRETION, *MAP_FILES.values())
_FILES = (CURVES, PICTURE, ARTERIAL_SLICE, *_VOLUMES)


@dataclass(frozen=True, eq=False)
class Study:
    summary: Summary
    curves: Curves | None = None
    outlines: bytes | None = None  # a PNG
    volumes: dict[str, Array] = field(default_factory=dict)  # on the key frame, by file name
    arterial_slice: Series | None = None  # as `arterial_slice_of` gives it
    changed: Collection[str] = ()  # since they were written; all but the summary are left out

    @classmethod
    def of(cls, series: Series, result: Segmentation, function: Function) -> Study:
        result.check_belongs_to(series)
        return cls(
            summarise(series, result, function),
            function.curves,
            outlines_picture(series, result, function.frame),
            volumes_of(series, result, function) | {LABELS: result.labels[function.frame]},
            arterial_slice_of(series, function),
        )

    @classmethod
    def read(cls, folder: Path, *, pictures: bool = True) -> Study:
        """Only files that were written with the summary are used."""
        summary = read_summary(folder)
        changed = changed_files(folder, summary, (SUMMARY, *_FILES))
        sound = {*_FILES} & {*summary["files"]} - {*changed}
        if summary["images"] is None:  # format 1 lists no files, and has no key frame to draw on
            sound = {CURVES, PICTURE}
        elif sum((folder / name).exists() for name in changed) > len(sound):
            raise ReadError(folder / SUMMARY, "It was not written with the files beside it.")
        has_curves = CURVES in sound and summary["function"]["kidneys"]
        curves = read_curves(folder / CURVES) if has_curves else None
        if not pictures:
            return cls(summary, curves, changed=changed)
        frames = {LABELS: summary["function"]["frame"]}
        volumes = {
            name: _image(folder / name).pixels[frames.get(name, 0)].copy()
            for name in sound.intersection(_VOLUMES)
        }
        with reading(folder / PICTURE):
            outlines = (folder / PICTURE).read_bytes() if PICTURE in sound else None
        beside = _image(folder / ARTERIAL_SLICE) if ARTERIAL_SLICE in sound else None
        return cls(summary, curves, outlines, volumes, beside, changed)

    @property
    def fingerprint(self) -> str:
        images = self.summary["images"]
        return images["fingerprint"][:_FINGERPRINT_DIGITS] if images else ""

    @property
    def model(self) -> str:
        name, digest = self.summary["model"], self.summary["model_digest"]
        return f"{name} ({digest[:_FINGERPRINT_DIGITS]})" if digest else name

    @property
    def state(self) -> str:
        outlines = (
            "Outlines corrected by the user" if self.summary["corrected"] else "Automatic outlines"
        )
        return f"{outlines}, {'reviewed on every frame' if self.summary['reviewed'] else 'not reviewed'}"

    @property
    def flags(self) -> list[str]:
        return [*flags_of(self.summary), *map(changed_flag, self.changed)]

    @property
    def has_contrast(self) -> bool:
        """Whether it shows contrast arriving, after a baseline."""
        return isinstance(self.summary["function"]["baseline_frames"], int)

    @property
    def shows_drainage(self) -> bool:
        """Whether a kidney is seen to excrete, or the scan is long enough to say that it does not."""
        numbers = self.summary["function"]
        arrivals = (kidney["collecting_arrival_s"] for kidney in numbers["kidneys"].values())
        return any(not isinstance(arrival, dict) for arrival in arrivals) or any(
            flag["code"] == "no_excretion" for flag in numbers.get("flags", ())
        )

    @property
    def frame_step_s(self) -> float | None:
        """The usual time between frames."""
        times = self.summary["times_s"]
        return float(np.median(np.diff(times))) if times and len(times) > 1 else None

    def enhancement(self, name: str) -> tuple[Array, Array] | None:
        """A region's times (or frames), and its signal in per cent above the baseline."""
        numbers = self.summary["function"]
        fits, baseline = numbers.get("fits", {}), numbers["baseline_frames"]
        stored = fits.get(name) or fits.get("kidneys", {}).get(name, {}).get("measured")
        if stored:
            return np.array(fits["time_s"]), np.array(stored)
        if self.curves is None or name not in self.curves.signals or not self.has_contrast:
            return None
        signal = self.curves.signals[name]
        before = signal[:baseline].mean()
        return (self.curves.axis[1], 100 * (signal / before - 1)) if before > 0 else None


def _image(path: Path) -> Series:
    with reading(path):
        return read_volume_file(path)
