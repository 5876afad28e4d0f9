"""The network's maps: of a few whole key frames, then of every frame around the candidates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, Mask
from ..core.grid import WorkingGrid
from ..core.progress import Progress
from ..core.segmentation import to_bytes
from ..network.inference import KIDNEY, network_view, run_network
from ..network.model import Model

if TYPE_CHECKING:
    from .candidates import Candidate

_KEY_FRAMES = {2: 8, 3: 4}  # by the number of dimensions
_LOOKS_PER_SLICE = 16  # in a volume, each slice is shown to the network on about this many frames
_SPARSEST = 6  # and each frame is checked on at least every sixth slice


@dataclass(frozen=True, eq=False)
class KeyFrames:
    """A few frames from across the contrast passage, which the network sees whole."""

    numbers: Array
    outputs: Array  # (key frame, *grid, the network's outputs)
    mean_image: Array


@dataclass(frozen=True, eq=False)
class ProbabilityMaps:
    probability: Array  # (frame, *grid), from 0 to 255
    seen: Mask  # (frame, slice): the images that the network was shown


def infer_key_frames(
    model: Model, frames: Array, grid: WorkingGrid, progress: Progress
) -> KeyFrames:
    numbers = _key_frame_numbers(frames, _KEY_FRAMES[grid.dimensions])
    images = frames[numbers]
    outputs = np.zeros((*images.shape, 3), np.float32)
    everything = np.ones(outputs.shape[:2], bool)
    for index, found in run_network(model, images, everything, progress, mirror=True):
        outputs[index] = found
    return KeyFrames(numbers, outputs, images.mean(axis=0))


def infer_around(
    candidates: Sequence[Candidate],
    model: Model,
    frames: Array,
    key_frames: KeyFrames,
    grid: WorkingGrid,
    progress: Progress,
) -> ProbabilityMaps:
    probability = np.zeros(frames.shape, np.uint8)
    probability[key_frames.numbers] = to_bytes(key_frames.outputs[..., KIDNEY])
    seen = _slices_to_look_at(len(frames), candidates, grid)
    seen[key_frames.numbers] = False
    if candidates:
        rows, columns = view = network_view([candidate.box for candidate in candidates], grid)
        for index, found in run_network(model, frames, seen, progress, view, mirror=True):
            probability[*index, rows, columns] = to_bytes(found[..., KIDNEY])
    seen[key_frames.numbers] = True
    return ProbabilityMaps(probability, seen)


def _key_frame_numbers(frames: Array, count: int) -> Array:
    """Frames spread over both time and the change in brightness, so that each phase is seen."""
    if len(frames) <= count:
        return np.arange(len(frames))
    brightness = (frames[:, :, ::4, ::4] ** 2).mean(axis=(1, 2, 3))
    change = np.cumsum(np.abs(np.diff(ndimage.median_filter(brightness, 3), prepend=brightness[0])))
    course = change / (change[-1] + 1e-12) + np.linspace(0, 1, len(frames))
    return np.unique(np.searchsorted(course, (np.arange(count) + 0.5) / count * course[-1]))


def _slices_to_look_at(frames: int, candidates: Sequence[Candidate], grid: WorkingGrid) -> Mask:
    """Which (frame, slice) images the network sees: in a volume, frames take the slices in turn."""
    stride = int(np.clip(frames // _LOOKS_PER_SLICE, 1, min(_SPARSEST, grid.shape[0] // 4 or 1)))
    near = np.zeros(grid.shape[0], bool)
    for candidate in candidates:
        near[candidate.box[0]] = True
    return np.asarray(
        (np.add.outer(np.arange(frames), np.arange(grid.shape[0])) % stride == 0) & near
    )
