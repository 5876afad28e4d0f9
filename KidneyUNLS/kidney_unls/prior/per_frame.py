"""The evidence of the `paper` and `network` methods, which treat each frame on its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.arrays import Array, bounding_box
from ..core.grid import WorkingGrid
from ..core.masks import strongest_part
from ..core.methods import METHODS
from ..core.progress import Progress
from ..core.segmentation import Kidney, Settings, to_bytes
from ..detection.candidates import size_of
from ..network.images import WorkingImages
from ..network.inference import KIDNEY, Look, run_network
from ..network.model import Model
from .population import label_probability

_MARGIN_MM = 10.0  # room for the level set


def frame_by_frame(
    selected: Sequence[Kidney],
    model: Model,
    images: WorkingImages,
    settings: Settings,
    progress: Progress,
) -> list[Kidney]:
    """All that the network sees on each whole frame, under the label of the nearest kidney."""
    if not selected:
        return []
    grid, probability = images.grid, np.zeros(images.frames.shape, np.uint8)
    everything = np.ones(probability.shape[:2], bool)
    for index, found in run_network(
        model, images.stack, everything, progress, [Look(mirrored=None)]
    ):
        probability[index] = to_bytes(found[..., KIDNEY])
    voxels = np.moveaxis(np.indices(grid.shape), 0, -1)
    away = [np.linalg.norm((voxels - one.centre) * grid.spacing, axis=-1) for one in selected]

    kidneys = []
    for number, kidney in enumerate(selected):
        progress("Registering the shape prior", 1)
        own = probability * (np.argmin(away, axis=0) == number)
        box = bounding_box((own >= min(own.max(), 128)).any(axis=0), grid.voxels(_MARGIN_MM))
        prior = own = own[:, *box]
        if METHODS[settings.method].population_prior:
            prior = to_bytes(np.stack([_prior(one, model, grid, settings.beta) for one in own]))
        still = np.zeros_like(kidney.motion)
        kidneys.append(replace(kidney, box=box, probability=own, prior=prior, motion=still))
    return kidneys


def _prior(probability: Array, model: Model, grid: WorkingGrid, beta: float) -> Array:
    """The population's prior, registered to the largest part of one frame's map."""
    population = model.priors[grid.dimensions]
    body = strongest_part(probability, probability > 127)
    if size_of(body, grid) < 1:
        return label_probability(np.zeros(body.shape), population.shapes, beta)
    return population.on_grid(body, grid, beta)
