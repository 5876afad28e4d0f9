"""Other methods, for comparison only. The contours start from the network's own outline."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, Mask, bounding_box
from ..core.errors import KidneyUNLSError
from ..core.grid import WorkingGrid
from ..core.labels import NAMES, NOT_LABELLED
from ..core.masks import strongest_part
from ..core.series import Series

_MARGIN_MM = 15.0


def largest_parts(labels: Array) -> Array:
    """On each frame, only the largest part of each label."""
    kept = np.zeros_like(labels)
    for frame, target in zip(labels, kept, strict=True):
        for label in NAMES:
            if (own := frame == label).any():
                box = bounding_box(own)
                target[box][strongest_part(own[box], own[box])] = label
    return kept


def _on_labelled_slices(
    evolve: Callable[[Array, Mask, Array], Mask], series: Series, start: Array, reference: Array
) -> Array:
    """Run a 2D method around each kidney, on the slices that will be scored."""
    grid, labels = WorkingGrid(series.affine, start.shape[1:]), np.zeros_like(start)
    spacing = grid.upright_spacing[1:]
    for index in map(
        tuple, np.argwhere((grid.upright(reference) != NOT_LABELLED).any(axis=(2, 3)))
    ):
        for label in NAMES:
            if (own := grid.upright(start)[index] == label).any():
                box = bounding_box(own, np.ceil(_MARGIN_MM / spacing).astype(int))
                image = grid.upright(series.pixels)[index][box].astype(np.float32)
                image = (image - image.min()) / (np.ptp(image) or 1)
                grid.upright(labels)[index][box][evolve(image, own[box], spacing)] = label
    return labels


def _signed_distance(mask: Mask, spacing: Array) -> Array:
    return ndimage.distance_transform_edt(mask, spacing) - ndimage.distance_transform_edt(
        ~mask, spacing
    )


def _chan_vese(image: Array, start: Mask, spacing: Array) -> Mask:
    if not find_spec("skimage"):
        raise KidneyUNLSError(
            'Chan-Vese needs scikit-image. In the project\'s folder, run: pip install ".[train]"'
        )
    from skimage.segmentation import chan_vese

    return chan_vese(image, init_level_set=_signed_distance(start, spacing / spacing.min()))


def _geodesic(image: Array, start: Mask, spacing: Array) -> Mask:
    import SimpleITK as sitk

    strength = ndimage.gaussian_gradient_magnitude(image, 1.5 / spacing)
    speed = 1 / (1 + (strength / (strength.mean() + 1e-9)) ** 2)
    level, edges = (
        sitk.GetImageFromArray(one.astype(np.float32))
        for one in (-_signed_distance(start, spacing), speed)
    )
    for one in (level, edges):
        one.SetSpacing(spacing[::-1].tolist())
    # No balloon: it starts near the edge, and is only drawn to it.
    contour = sitk.GeodesicActiveContourLevelSet(
        level,
        edges,
        maximumRMSError=0.01,
        propagationScaling=0.0,
        curvatureScaling=0.5,
        advectionScaling=2.0,
        numberOfIterations=100,
    )
    return sitk.GetArrayFromImage(contour) < 0


BASELINES = {
    "chan-vese": partial(_on_labelled_slices, _chan_vese),
    "geodesic": partial(_on_labelled_slices, _geodesic),
}
