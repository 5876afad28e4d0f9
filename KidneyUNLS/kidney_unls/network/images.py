"""The preprocessing stage: the series on the working grid, ready for the network."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from ..core.arrays import Array
from ..core.grid import WorkingGrid
from ..core.parallel import in_threads
from ..core.series import Series
from .preprocessing import PIXEL_MM, network_inputs, normalise_phases

_NARROWEST_VIEW_MM = 280.0  # an adult's trunk about fills this
_MOST_UPSAMPLING = 2.0  # more would only magnify blur
_PHASE_FRAMES = 3  # averaged, against noise and ghosts


@dataclass(frozen=True, eq=False)
class Stack:
    """Slices over time, at the network's pixel size."""

    frames: Array  # (frame, slice, row, column), with the series' darkest tissue at 0
    phases: Array | None  # the darkest and the brightest, likewise; None for a single frame

    @cached_property
    def _normalised_phases(self) -> Array | None:
        return None if self.phases is None else normalise_phases(self.phases)

    def inputs(self, frame: int, section: int) -> Array:
        """What the network is given for one image: (rows, columns, inputs)."""
        last, phases = self.frames.shape[1] - 1, self._normalised_phases
        neighbours = (
            self.frames[frame, np.clip([section - 1, section + 1], 0, last)] if last else None
        )
        return network_inputs(
            self.frames[frame, section], None if phases is None else phases[:, section], neighbours
        )


@dataclass(frozen=True, eq=False)
class WorkingImages:
    grid: WorkingGrid
    stack: Stack
    brightness: Array  # of each frame, without the spike of a single bad one

    @property
    def frames(self) -> Array:
        return self.stack.frames


def preprocess(series: Series) -> WorkingImages:
    frames = working_frames(series, grid := working_grid(series))
    brightness = ndimage.median_filter((frames[:, :, ::4, ::4] ** 2).mean(axis=(1, 2, 3)), 3)
    order, count = np.argsort(brightness, kind="stable"), min(_PHASE_FRAMES, len(frames) // 2)
    ends = (frames[some].mean(axis=0) for some in (order[:count], order[-count:]))
    return WorkingImages(grid, Stack(frames, np.stack(list(ends)) if count else None), brightness)


def working_grid(series: Series) -> WorkingGrid:
    """A small view, of a child or of one kidney, is magnified to the size of an adult's."""
    plain = WorkingGrid(series.affine, series.pixels.shape[1:])
    widest_mm = (plain.spacing * plain.shape).max()
    sharpest = plain.upright_spacing[1:].min() / (_MOST_UPSAMPLING * PIXEL_MM)
    scale = float(max(widest_mm / _NARROWEST_VIEW_MM, sharpest))
    return plain if scale >= 1 else WorkingGrid(series.affine, plain.input_shape, scale)


def working_frames(series: Series, grid: WorkingGrid) -> Array:
    """All frames on the working grid, with the series' darkest tissue at 0."""
    frames = np.empty((series.frames, *grid.shape), np.float32)
    for number, small in enumerate(in_threads(grid.shrink, series.pixels)):
        frames[number] = small
    black, white = np.percentile(frames[:: len(frames) // 4 + 1, :, ::2, ::2], (0.5, 99.9))
    frames -= black
    frames /= (white - black) or 1
    return frames
