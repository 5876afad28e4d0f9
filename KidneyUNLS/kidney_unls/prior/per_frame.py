"""The evidence of the `paper` and `network` methods, which treat each frame on its own."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, bounding_box
from ..core.grid import WorkingGrid
from ..core.labels import NAMES, TRANSPLANT
from ..core.masks import strongest_part
from ..core.methods import METHODS
from ..core.progress import Progress
from ..core.segmentation import Kidney, Settings, to_bytes
from ..detection.assignment import Side, assign_sides, side_of
from ..detection.candidates import Candidate, size_of
from ..detection.maps import KeyFrames
from ..network.inference import KIDNEY, run_network
from ..network.inference import TRANSPLANT as TRANSPLANT_OUTPUT
from ..network.model import Model
from .population import label_probability

_MARGIN_MM = 10.0


def frame_by_frame(
    candidates: Sequence[Candidate],
    model: Model,
    frames: Array,
    key_frames: KeyFrames,
    grid: WorkingGrid,
    settings: Settings,
    progress: Progress,
) -> list[Kidney]:
    sides, midline = assign_sides(candidates, key_frames.mean_image, grid)
    probability, transplant = np.zeros((2, *frames.shape), np.uint8)
    everything = np.ones(frames.shape[:2], bool)
    for index, found in run_network(model, frames, everything, progress):
        probability[index] = to_bytes(found[..., KIDNEY])
        transplant[index] = to_bytes(found[..., TRANSPLANT_OUTPUT])
    owners = np.stack(
        [_owners(*maps, midline, grid) for maps in zip(probability, transplant, strict=True)]
    )

    kidneys = []
    for label in NAMES:
        progress("Registering the shape prior", 1)
        own = probability * (owners == label)
        if own.max() <= 127:
            continue
        box = bounding_box((own > 127).any(axis=0), grid.voxels(_MARGIN_MM))
        prior = own = own[:, *box]
        if METHODS[settings.method].population_prior:
            prior = to_bytes(np.stack([_prior(one, model, grid, settings.beta) for one in own]))
        side = next((side for side in sides if side.label == label), Side(label))
        still = np.zeros((len(frames), 3))
        kidney = Kidney(label=label, box=box, probability=own, prior=prior, motion=still)
        kidneys.append(side.given_to(kidney))
    return kidneys


def _owners(probability: Array, transplant: Array, midline: float, grid: WorkingGrid) -> Array:
    """The label of each part of one frame's map, extended over the part's soft border."""
    parts, count = ndimage.label(found := probability > 127)
    index = parts[found]
    sizes = np.maximum(np.bincount(index, minlength=count + 1), 1)
    x = np.bincount(index, grid.position(np.argwhere(found))[:, 0], count + 1) / sizes
    grafted = np.bincount(index, transplant[found], count + 1) / sizes > 127
    labels = [0] + [
        TRANSPLANT if grafted[n] else side_of(x[n], midline) for n in range(1, count + 1)
    ]
    owners = np.array(labels, np.uint8)[parts]
    return np.where(found, owners, ndimage.maximum_filter(owners, 2 * grid.voxels(5) + 1))


def _prior(probability: Array, model: Model, grid: WorkingGrid, beta: float) -> Array:
    """The population's prior, registered to the largest part of one frame's map."""
    population = model.priors[grid.dimensions]
    body = strongest_part(probability, probability > 127)
    if size_of(body, grid) < 1:
        return label_probability(np.zeros(body.shape), population.shapes, beta)
    own = body[0] if grid.dimensions == 2 else body
    return population.registered_to(own, grid.solver_spacing, beta).reshape(body.shape)
