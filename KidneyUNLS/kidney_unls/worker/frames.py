"""Labels cut to the box that holds them, so that they are cheap to keep and to send."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, Box, bounding_box


@dataclass(frozen=True, eq=False)
class Cropped:
    """One frame (k, j, i) of labels."""

    box: Box
    values: Array
    checksum: int  # of the whole frame; scenes store it

    @classmethod
    def of(cls, labels: Array) -> Cropped:
        labels = np.ascontiguousarray(labels, np.uint8)
        box = bounding_box(labels, 1) if labels.any() else (slice(0, 1),) * 3
        return cls(box, labels[box].copy(), zlib.crc32(labels.data))

    def whole(self, shape: tuple[int, ...]) -> Array:
        return expand([self], shape)[0]


def expand(frames: Sequence[Cropped], shape: tuple[int, ...]) -> Array:
    """The labels (frame, k, j, i), for frames whose size ends `shape`."""
    labels = np.zeros((len(frames), *shape[-3:]), np.uint8)
    for whole, frame in zip(labels, frames, strict=True):
        whole[frame.box] = frame.values
    return labels
