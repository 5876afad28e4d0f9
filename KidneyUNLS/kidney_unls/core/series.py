"""The images of one study, with their place in the patient and in time."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from pathlib import Path

import numpy as np

from .arrays import Array
from .errors import KidneyUNLSError

MAX_VOXELS = 1_500_000_000  # over all frames; 256 x 256 x 60 x 300 is 1.18 billion
MAX_FRAMES = 5000
_FIELD_OF_VIEW_MM = (20, 2500)
_SAME_GRID_MM = 0.05
SIMULATED_MARK = "Simulated"  # how a NIfTI description starts
GIVEN_BY_USER = "given by the user"
LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """What the files say of the acquisition; None where they are silent."""

    flip_deg: float | None = None
    tr_s: float | None = None
    field_strength_t: float | None = None


@dataclass(frozen=True, eq=False)
class Series:
    """One slice or a volume, over time. A single volume is a series of one frame."""

    pixels: Array  # (frame, k, j, i), in the scanner's data type
    affine: Array  # from (i, j, k, 1) to RAS millimetres
    times_s: Array | None = None  # from the first frame; None when unknown
    time_source: str | None = None
    simulated: bool = False
    # For each frame and slice: the DICOM file and the image's index in it.
    dicom_images: list[list[tuple[Path, int]]] | None = field(default=None, repr=False)
    protocol: Protocol = Protocol()
    # Frames whose signal scale is not comparable: outlined, but kept out of curves. With the reason.
    unmeasurable_frames: dict[int, str] = field(default_factory=dict)
    arterial_slice: Series | None = None  # a slice through the aorta, acquired beside the slab

    def __post_init__(self) -> None:
        if self.pixels.ndim != 4 or self.pixels.size == 0 or self.pixels.dtype.kind not in "iuf":
            raise KidneyUNLSError("The pixels must be real numbers, indexed (frame, k, j, i).")
        check_size(self.pixels.shape)
        if sum(size > 1 for size in self.pixels.shape[1:]) < 2:
            raise KidneyUNLSError("The images are a single line of pixels.")
        if not np.isfinite(self.affine).all() or abs(np.linalg.det(self.affine)) < 1e-9:
            raise KidneyUNLSError("The voxel spacing is missing or zero.")
        if self.pixels.dtype.kind == "f":
            for number, frame in enumerate(self.pixels):
                if not np.isfinite(frame).all():
                    raise KidneyUNLSError(f"Frame {number} holds values that are NaN or infinite.")
        if self.times_s is not None:
            object.__setattr__(self, "times_s", _checked_times(self.times_s, self.frames))

    @property
    def frames(self) -> int:
        return len(self.pixels)

    @property
    def spacing(self) -> Array:
        """Voxel sizes in millimetres along (k, j, i)."""
        return voxel_spacing(self.affine)

    @cached_property
    def fingerprint(self) -> str:
        """A SHA-256 of every pixel, in storage order. It tells images apart, and names no one."""
        digest = hashlib.sha256(repr((self.pixels.shape, self.pixels.dtype.str)).encode())
        for frame in self.pixels:
            digest.update(np.ascontiguousarray(frame).data)
        return digest.hexdigest()

    def same_grid(self, other: Series) -> bool:
        """Whether the voxels of both lie in the same places."""
        corner = np.array([*(np.array(self.pixels.shape[:0:-1]) - 1), 1])
        apart = (np.abs(self.affine - other.affine) @ corner).max()
        return self.pixels.shape[1:] == other.pixels.shape[1:] and apart < _SAME_GRID_MM

    def with_times(self, times_s: float | Sequence[float]) -> Series:
        """The same series with the user's frame times: one for each frame, or the step."""
        return replace(self, times_s=user_times(times_s, self.frames), time_source=GIVEN_BY_USER)

    def check_scale(self) -> None:
        """Refuse a field of view that no patient has: the spacing is in the wrong unit."""
        widest = float((self.spacing * self.pixels.shape[1:]).max())
        if not _FIELD_OF_VIEW_MM[0] <= widest <= _FIELD_OF_VIEW_MM[1]:
            raise KidneyUNLSError(
                f"The images span {widest:.3g} mm, so their voxel spacing cannot be right."
            )


def voxel_spacing(affine: Array) -> Array:
    """Voxel sizes in millimetres along (k, j, i)."""
    return np.asarray(np.linalg.norm(affine[:3, :3], axis=0)[::-1])


def check_size(shape: Sequence[int]) -> None:
    """Refuse a series of this shape, frames first, if it is past the limits."""
    if prod(map(int, shape)) > MAX_VOXELS or shape[0] > MAX_FRAMES:
        raise KidneyUNLSError(
            f"It has {' x '.join(map(str, shape[::-1]))} voxels; the limits are "
            f"{MAX_VOXELS:,} voxels and {MAX_FRAMES:,} frames. Crop it or leave frames out."
        )


def user_times(times_s: float | Sequence[float], frames: int) -> Array:
    """Frame times from one for each frame, or from the step between them."""
    times = np.asarray(times_s, float)
    return _checked_times(np.arange(frames) * times.item() if times.size == 1 else times, frames)


def _checked_times(times_s: Array, frames: int) -> Array:
    times = np.asarray(times_s, float)
    if times.shape != (frames,):
        raise KidneyUNLSError(f"There are {times.size} times for {frames} frames.")
    if not (np.isfinite(times).all() and (np.diff(times) > 0).all()):
        raise KidneyUNLSError("The frame times do not increase from frame to frame.")
    return times - times[0]
