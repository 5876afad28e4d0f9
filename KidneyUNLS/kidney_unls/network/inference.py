"""Runs the automatic network over a series."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, Box, Mask, enclosing, resize
from ..core.grid import WorkingGrid
from ..core.parallel import in_threads
from ..core.progress import Progress
from .images import Stack
from .model import Model
from .preprocessing import PATCH

KIDNEY, GRAFTED, MIDLINE_ONWARD = range(3)  # the network's outputs
_SIDE_MULTIPLE = 16  # four poolings


class Look(NamedTuple):
    """One way of showing the images. The network errs differently in each."""

    zoom: float = 1.0
    # Every other showing of a slice is mirrored: the even or the odd ones; None for none.
    mirrored: int | None = 0


def run_network(
    model: Model,
    stack: Stack,
    wanted: Mask,
    progress: Progress,
    looks: Sequence[Look] = (Look(),),
    view: Box = (slice(None), slice(None)),
) -> Iterator[tuple[tuple[int, int], Array]]:
    """Yield ((frame, slice), mean outputs) for each of the `wanted` images, within `view`.

    They go one at a time, since a batch would fall out of the processor's cache.
    """
    places = np.argwhere(wanted).tolist()
    showings = wanted.cumsum(axis=0)

    def predict(place: list[int]) -> tuple[tuple[int, int], Array]:
        frame, section = place
        inputs = stack.inputs(frame, section)[*view, : model.network.inputs]
        parity = (showings[frame, section] + section) % 2
        outputs = [_look(model, inputs, one.zoom, parity == one.mirrored) for one in looks]
        return (frame, section), mean_outputs(np.array(outputs))

    for number, found in enumerate(in_threads(predict, places)):
        progress("Running BCD-UNet", number / len(places))
        yield found


def mean_outputs(outputs: Array) -> Array:
    """Over the first axis. An opinion counts as far as its look saw a kidney."""
    kidney = outputs[..., KIDNEY, None] + np.float32(1e-6)
    mean = (outputs * kidney).sum(axis=0) / kidney.sum(axis=0)
    mean[..., KIDNEY] = outputs[..., KIDNEY].mean(axis=0)
    return np.asarray(mean)


def network_view(boxes: list[Box], grid: WorkingGrid) -> Box:
    """Rows and columns that hold all the boxes, and as much around them as the network is used to."""
    view = []
    for part, limit in zip(enclosing(boxes)[1:], grid.shape[1:], strict=True):
        size = -((part.start - part.stop) // _SIDE_MULTIPLE) * _SIDE_MULTIPLE
        size = min(max(size, PATCH), limit)
        start = min(max((part.start + part.stop - size) // 2, 0), limit - size)
        view.append(slice(start, start + size))
    return tuple(view)


def _look(model: Model, inputs: Array, zoom: float, mirrored: bool) -> Array:
    """The network learnt small images with black around them, and errs without it."""
    size = inputs.shape[:2]
    shown = np.rint(np.multiply(size, zoom)).astype(int)
    sheet = np.maximum(shown + -shown % _SIDE_MULTIPLE, PATCH)
    place = tuple(map(slice, (sheet - shown) // 2, (sheet + shown) // 2))
    padded = np.zeros((*sheet, inputs.shape[-1]), np.float32)
    padded[place] = _resized(inputs, tuple(shown))
    across = -1 if mirrored else 1
    outputs = model.network.run(padded[None, :, ::across])[0, :, ::across]
    if mirrored:
        outputs[..., MIDLINE_ONWARD] = 1 - outputs[..., MIDLINE_ONWARD]
    return _resized(outputs[place], size)


def _resized(image: Array, size: tuple[int, ...]) -> Array:
    """An image (rows, columns, channels) with so many rows and columns."""
    if image.shape[:2] == size:
        return image
    return np.moveaxis(resize(np.ascontiguousarray(np.moveaxis(image, -1, 0)), size), 0, -1)
