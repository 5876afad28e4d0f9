"""A kidney's own grid: a tight box, as fine as the images, that moves with the kidney.

Its axes are the working grid's. Motion is always given in voxels of the working grid.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .arrays import Array, Box, bounding_box, box_between, corners, resample, sampling
from .grid import WorkingGrid

ADULT_KIDNEY_MM = 110.0  # from pole to pole
_FINEST_MM = 1.0  # on a kidney of that length; finer pixels hold only noise or interpolation
_MARGIN_MM = 8.0  # room for the front, and for a frame's departure from the prior


@dataclass(frozen=True, eq=False)
class KidneyGrid:
    working: WorkingGrid
    box: Box  # in the upright input, before motion
    scale: float  # the kidney's length as a share of an adult's

    @classmethod
    def around(cls, mask: Array, working: WorkingGrid, margin_mm: float = _MARGIN_MM) -> KidneyGrid:
        """Around a mask over the whole upright frame. The margin shrinks with the kidney."""
        start, stop = corners(bounding_box(mask))
        spacing = working.upright_spacing
        length_mm = ((stop - start) * spacing)[working.upright_shape > 1].max()
        scale = float(length_mm / ADULT_KIDNEY_MM)
        margin = np.ceil(margin_mm * scale / spacing).astype(int) + 1
        return cls(working, bounding_box(mask, margin), scale)

    def including(self, upright: Array, motion: Array) -> KidneyGrid:
        """Widened to hold places (n, 3) of the upright input, on a frame with that motion."""
        places, room = upright - motion * self.working.step, 2 * self.step
        start, stop = corners(self.box)
        start, stop = (
            np.minimum(start, places.min(axis=0) - room),
            np.maximum(stop, places.max(axis=0) + 1 + room),
        )
        return replace(self, box=box_between(start, stop, self.working.upright_shape))

    def pasted(self, field: Array, background: float = 0) -> Array:
        """One of its fields over the whole upright frame, before motion."""
        whole = np.full(self.working.upright_shape, background, np.float32)
        box, (whole[box],) = self.to_input(field[None], np.zeros((1, 3)))
        return whole

    @cached_property
    def shape(self) -> tuple[int, ...]:
        start, stop = corners(self.box)
        coarser = np.maximum(_FINEST_MM * self.scale / self.working.upright_spacing, 1)
        return tuple(np.ceil((stop - start) / coarser).astype(int).tolist())

    @cached_property
    def step(self) -> Array:
        """Its voxels' sizes, in the input's voxels."""
        start, stop = corners(self.box)
        return np.asarray((stop - start) / self.shape)

    @property
    def spacing(self) -> Array:
        """Its voxels' sizes in millimetres, were the kidney of an adult's length."""
        return np.asarray(self.step * self.working.upright_spacing / self.scale)

    @property
    def solver_spacing(self) -> list[float]:
        return self.spacing[-self.working.dimensions :].tolist()

    def index(self, upright: Array, motion: Array) -> Array:
        """Where places (..., 3) of the upright input lie on it, on a frame with that motion."""
        start, _ = corners(self.box)
        return np.asarray((upright + 0.5 - motion * self.working.step - start) / self.step - 0.5)

    def reach(self, motion: Array) -> Box:
        """The box of the upright input that it covers, at rest and under `motion` (n, 3)."""
        start, stop = corners(self.box)
        shifts = motion * self.working.step
        back, forth = shifts.min(axis=0, initial=0), shifts.max(axis=0, initial=0)
        return box_between(start + back, stop + forth, self.working.upright_shape)

    def from_input(self, frames: Array, motion: Array) -> Array:
        """Upright frames (n, ...), each with its motion undone."""
        reach = self.reach(motion)
        return self._from(frames[:, *reach], reach, np.ones(3), motion)

    def from_working(self, maps: Array, box: Box, motion: Array) -> Array:
        """Maps (n, *box) of the working grid, each with its motion undone."""
        return self._from(maps, box, self.working.step, motion)

    def to_input(self, fields: Array, motion: Array) -> tuple[Box, Array]:
        """Its fields (1 or n, ...), moved by `motion` (n, 3), within a box of the upright input."""
        reach = self.reach(motion)
        weights = [
            sampling(
                self.index(np.arange(part.start, part.stop)[:, None], motion[:, None])[..., axis],
                size,
            )
            for axis, (part, size) in enumerate(zip(reach, self.shape, strict=True))
        ]
        return reach, resample(fields, weights)

    def _from(self, values: Array, box: Box, step: Array, motion: Array) -> Array:
        shifts, weights = motion * self.working.step, []
        for axis, (own, other) in enumerate(zip(self.box, box, strict=True)):
            centres = own.start + (np.arange(self.shape[axis]) + 0.5) * self.step[axis]
            places = (centres + shifts[:, axis, None]) / step[axis] - 0.5 - other.start
            weights.append(sampling(places, other.stop - other.start, self.step[axis] / step[axis]))
        return resample(values, weights)
