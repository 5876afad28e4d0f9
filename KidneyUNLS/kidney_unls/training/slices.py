"""Training slices from labelled cases and CT, and their augmentation."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, resize
from ..core.errors import KidneyUNLSError, ReadError
from ..core.grid import WorkingGrid
from ..core.labels import LEFT, NOT_LABELLED, RIGHT, TRANSPLANT
from ..core.series import Series
from ..io.reading import read_series
from ..network.images import preprocess
from ..network.preprocessing import normalise
from .fit import Batch
from .simulator.canvas import step
from .simulator.scanner import acquire

PATCH = 96
PAPER_VARIANTS = 12  # the paper sees each image in this many forms an epoch
_MOST_SLICES = 400  # of one subject
_CT_WINDOW_HU = (-125, 275)


@dataclass(frozen=True)
class Slice:
    """At the network's pixel size."""

    image: Array
    context: Array  # the network's other inputs
    # Shares of kidney and of transplant; and of kidney, signed by which way along a row the midline lies.
    labels: Array


def labelled_slices(series: Series, reference: Series, most: int = _MOST_SLICES) -> list[Slice]:
    """The slices that the reference labels wholly."""
    working = preprocess(series)
    grid = working.grid
    images, labels = grid.upright(series.pixels), grid.upright(reference.pixels)
    labelled = np.argwhere(labels.max(axis=(2, 3)) != NOT_LABELLED)
    if not len(labelled):
        raise KidneyUNLSError("Its reference labels no whole slice in the plane of the series.")
    black, slices = np.percentile(series.pixels[0], 0.5), []
    for index in map(
        tuple, labelled[np.unique(np.linspace(0, len(labelled) - 1, most).astype(int))]
    ):
        own = labels[index]
        medial = ((own == LEFT).astype(int) - (own == RIGHT)) * grid.directions[2, 0]
        layers = np.array(
            [np.maximum(images[index] - black, 0), own > 0, own == TRANSPLANT, medial], np.float32
        )
        image, *targets = resize(layers, grid.shape[1:])
        inputs = working.stack.inputs(index[0], int((index[1] + 0.5) / grid.step[0]))
        context = np.moveaxis(inputs[..., 1:], -1, 0).astype(np.float16)
        slices.append(Slice(image, context, np.array(targets, np.float16)))
    return slices


def ct_slices(folder: Path) -> list[Slice]:
    """Slices with kidney from a folder in KiTS's layout."""
    slices = []
    for labels_file in sorted(folder.glob("*/segmentation.nii.gz")):
        ct, labels = (
            read_series(file, third_axis="space")
            for file in (labels_file.with_name("imaging.nii.gz"), labels_file)
        )
        kidney = labels.pixels[0] > 0
        if not kidney.any():
            continue
        x = np.argwhere(kidney)[:, ::-1] @ labels.affine[0, :3]
        sides = np.zeros(labels.pixels.shape, np.uint8)
        sides[0][kidney] = np.where(x > (x.min() + x.max()) / 2, RIGHT, LEFT)
        upright = WorkingGrid(ct.affine, kidney.shape).upright(sides)
        upright[~upright.any(axis=(2, 3))] = NOT_LABELLED
        slices += labelled_slices(
            replace(ct, pixels=np.clip(ct.pixels, *_CT_WINDOW_HU)),
            replace(labels, pixels=sides),
            40,
        )
    if not slices:
        raise ReadError(folder, "It holds no case with imaging.nii.gz and segmentation.nii.gz.")
    return slices


def draw_batch(
    subjects: list[list[Slice]], count: int, style: str, rng: np.random.Generator, inputs: int
) -> Batch:
    """Patches from subjects taken alike. `style` is "plain", "paper" or "scanner"."""
    images, contexts, labels = [], [], []
    for _ in range(count):
        subject = subjects[rng.integers(len(subjects))]
        image, *context, kidney, transplant, medial = _patch(
            subject[rng.integers(len(subject))], style, rng
        )
        if style == "scanner" and rng.random() < 0.5:
            image = acquire(image, 0 * image, rng)
        elif style == "paper" and rng.random() < 3 / PAPER_VARIANTS:
            image = image + rng.normal(
                0, rng.choice([0.01, 0.02, 0.05]) ** 0.5 * image.max(), image.shape
            )
        images.append(image)
        contexts.append(context)
        labels.append(
            np.stack([kidney, transplant, kidney * step(medial / (kidney + 1e-6), 1)], axis=-1)
        )
    layers = np.concatenate([normalise(np.stack(images))[:, None], contexts], axis=1)
    return np.moveaxis(layers[:, :inputs], 1, -1), np.stack(labels).astype(np.float32)


def _patch(source: Slice, style: str, rng: np.random.Generator) -> list[Array]:
    """The image, its context and its labels, all moved alike."""
    degrees, flips, zoom = 0.0, np.ones(2), 1.0
    if style == "scanner":
        degrees, flips[1], zoom = rng.normal(0, 12), rng.choice([-1, 1]), rng.uniform(0.85, 1.2)
    elif style == "paper":  # as is, five rotations, two flips; the rest are translations and noise
        variant = rng.integers(PAPER_VARIANTS)
        degrees = {1: 45, 2: -45, 3: 90, 4: -90, 5: 180}.get(int(variant), 0)
        flips = np.where([variant == 6, variant == 7], -1, 1)
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    matrix = np.array([[cos, -sin], [sin, cos]]) * flips
    kidney = np.argwhere(source.labels[0] > 0.5)
    centre = (
        rng.choice(kidney)
        if len(kidney) and rng.random() < 0.8
        else rng.uniform(0.2, 0.8, 2) * source.image.shape
    )
    offset = centre - zoom * matrix @ (PATCH * rng.uniform(0.3, 0.7, 2))
    *layers, medial = (
        ndimage.affine_transform(
            layer.astype(np.float32), zoom * matrix, offset, (PATCH, PATCH), order=1
        )
        for layer in (source.image, *source.context, *source.labels)
    )
    return [*layers, medial * matrix[1, 1]]
