"""A scan: frames on one grid with one set of settings, known from their headers alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.errors import ReadError
from ...core.patient import Patient
from ...core.series import Protocol, voxel_spacing
from ...core.times import UNKNOWN, Times, credible
from ..sources import File
from .content import Content

# Clocks, most trusted first. The last two may tell when an image was computed, not acquired.
CLOCKS = (
    "AcquisitionDateTime",
    "AcquisitionTime",
    "TemporalPositionTimeOffset",
    "dynamic scan begin time",
    "TriggerTime",
    "ContentTime",
    "SeriesTime",
)
RECONSTRUCTION_CLOCKS = CLOCKS[-2:]
_TIMES_OF_DAY = (*CLOCKS[:2], *RECONSTRUCTION_CLOCKS)
_DAY_S = 86_400
_PLANES = ("sagittal", "coronal", "axial")  # by their normal in RAS


@dataclass(frozen=True, kw_only=True)
class Contrast:
    """The settings that decide the signal; None or empty where the files are silent."""

    te_ms: float | None = None
    tr_ms: float | None = None
    ti_ms: float | None = None
    flip_deg: float | None = None
    b_value: float | None = None
    field_strength_t: float | None = None
    sequence: str = ""  # such as "GR 3D"
    prepared: bool = False  # by a saturation or inversion pulse
    receiver: tuple[object, ...] = ()  # coil, gains and intensity filters

    @property
    def protocol(self) -> Protocol:
        """A prepared sequence gets no repetition time: the steady-state equation does not hold."""
        tr_s = self.tr_ms / 1000 if self.tr_ms and not (self.prepared or self.ti_ms) else None
        return Protocol(flip_deg=self.flip_deg, tr_s=tr_s, field_strength_t=self.field_strength_t)


@dataclass(frozen=True, eq=False, kw_only=True)
class Scan:
    files: Sequence[File]
    shape: tuple[int, ...] = (1, 0, 0, 0)  # (frame, k, j, i)
    affine: Array | None = None
    read: Callable[[], Iterator[Array]] = lambda: iter(())  # yields each frame (k, j, i)
    fault: ReadError | None = None  # why it cannot be read; it matters only if it is needed
    doubt: str | None = None  # why its geometry cannot be believed
    notes: tuple[str, ...] = ()

    times: Times = UNKNOWN
    clocks: Mapping[str, Array] = field(default_factory=dict)  # each frame's reading, in seconds
    frame_numbers: Array | None = None  # where the files count the frames

    content: Content = Content.MAGNITUDE
    contrast: Contrast = Contrast()
    image_type: tuple[str, ...] = ()
    study: str = field(default="", repr=False)
    series_number: int | None = None
    description: str = field(default="", repr=False)
    family: str = field(default="", repr=False)  # the description, less what may count frames

    simulated: bool = False
    patient: Patient | None = None
    dicom_images: list[list[tuple[File, int]]] | None = field(default=None, repr=False)
    nifti_placement: dict[str, Any] | None = None

    @property
    def frames(self) -> int:
        return self.shape[0]

    @property
    def slices(self) -> int:
        return self.shape[1]

    @property
    def patient_id(self) -> str:
        return self.patient.id if self.patient else ""

    @property
    def derived(self) -> bool:
        return self.image_type[:1] == ("DERIVED",)

    @property
    def variant(self) -> Hashable:
        """What tells apart the images that a scanner computes from one measurement."""
        return self.image_type, self.contrast.te_ms

    @property
    def plane(self) -> str:
        return "" if self.affine is None else _PLANES[np.abs(self.axes[2]).argmax()]

    @cached_property
    def axes(self) -> Array:
        """Unit vectors in RAS along i, j and k."""
        assert self.affine is not None
        return self.affine[:3, :3].T / voxel_spacing(self.affine)[::-1, None]

    @cached_property
    def extent_mm(self) -> Array:
        """Along i, j and k."""
        assert self.affine is not None
        return (voxel_spacing(self.affine) * self.shape[1:])[::-1]

    @cached_property
    def centre(self) -> Array:
        assert self.affine is not None
        return self.affine[:3] @ (*((np.array(self.shape[:0:-1]) - 1) / 2), 1)


def past_midnight(clock: str, readings: Array) -> Array:
    """Readings of a clock, made to run on where the day changes among them."""
    if clock in _TIMES_OF_DAY and np.ptp(readings) > _DAY_S / 2:
        return np.where(readings < _DAY_S / 2, readings + _DAY_S, readings)
    return readings


def times_from(clocks: Mapping[str, Array], source: str = "DICOM") -> Times:
    """Frame times by the most trusted clock that advances."""
    running = {
        name: clocks[name] - clocks[name][0]
        for name in CLOCKS
        if name in clocks and credible(clocks[name], name) is not UNKNOWN
    }
    if not running:
        return UNKNOWN
    name, times = next(iter(running.items()))
    if np.array_equal(times, np.rint(times)):  # whole seconds: take a finer clock that agrees
        finer = (
            other
            for other in running
            if other not in RECONSTRUCTION_CLOCKS and 0 < np.abs(running[other] - times).max() <= 1
        )
        name = next(finer, name)
    return np.round(running[name], 6), f"{source} {name}"


def first_gap(numbers: Array) -> float | None:
    """The first number that is missing from a count, whatever its step."""
    counted = np.unique(numbers)
    steps = np.diff(counted).round(6)
    if not steps.size or (step := np.sort(steps)[(steps.size - 1) // 2]) != steps.min():
        return None  # they are no count, but may be times
    if not np.allclose(steps / step, np.rint(steps / step)) or (steps == step).all():
        return None
    return float(counted[np.argmax(steps > step)] + step)


def grouped[Item](items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    """The items that share a key, in the order of their first."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())
