"""Runs the network over a series."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..core.arrays import Array, Box, Mask, enclosing
from ..core.grid import WorkingGrid
from ..core.parallel import in_threads
from ..core.progress import Progress
from ..core.series import Series
from .model import Model
from .preprocessing import SIZE_MULTIPLE, normalise

KIDNEY, TRANSPLANT, MIDLINE_ONWARD = range(3)  # the network's outputs
_BATCH_PIXELS = 20_000  # larger batches fall out of the processor's cache


def working_frames(series: Series, grid: WorkingGrid) -> Array:
    """All frames on the working grid, with the series' darkest tissue at 0."""
    frames = np.empty((series.frames, *grid.shape), np.float32)
    for number, small in enumerate(in_threads(grid.shrink, series.pixels)):
        frames[number] = small
    black, white = np.percentile(frames[:: len(frames) // 4 + 1, :, ::2, ::2], (0.5, 99.9))
    frames -= black
    frames /= (white - black) or 1
    return frames


def run_network(
    model: Model,
    frames: Array,
    wanted: Mask,
    progress: Progress,
    view: Box | None = None,
    *,
    mirror: bool = False,
) -> Iterator[tuple[tuple[Array, Array], Array]]:
    """Yield (frame and slice indices, outputs) for the `wanted` images, within `view`.

    With `mirror`, every other look at a slice is at its mirror image. The network errs differently
    there, so an average over frames gains what running it twice would.
    """
    rows, columns = view or (slice(None), slice(None))
    frame, section = np.nonzero(wanted)
    mirrored = ((wanted.cumsum(axis=0)[wanted] + section) % 2 == 0) & mirror
    batch = max(_BATCH_PIXELS // frames[0, 0, rows, columns].size, 1)

    def predict(start: int) -> tuple[tuple[Array, Array], Array]:
        some = slice(start, start + batch)
        index, turned = (frame[some], section[some]), mirrored[some]
        images = normalise(frames[index])[:, rows, columns]
        images[turned] = images[turned, :, ::-1]
        outputs = model.predict(images)
        outputs[turned] = outputs[turned, :, ::-1]
        outputs[turned, ..., MIDLINE_ONWARD] = 1 - outputs[turned, ..., MIDLINE_ONWARD]
        return index, outputs

    for number, found in enumerate(in_threads(predict, range(0, len(frame), batch))):
        progress("Running BCD-UNet", number * batch / len(frame))
        yield found


def network_view(boxes: list[Box], grid: WorkingGrid) -> Box:
    """The smallest rows and columns that hold all the boxes and that the network can take."""
    view = []
    for part, limit in zip(enclosing(boxes)[1:], grid.shape[1:], strict=True):
        size = -((part.start - part.stop) // SIZE_MULTIPLE) * SIZE_MULTIPLE
        start = min(max((part.start + part.stop - size) // 2, 0), limit - size)
        view.append(slice(start, start + size))
    return tuple(view)
