"""The form in which the network sees an image, in training and in use."""

from __future__ import annotations

import numpy as np

from ..core.arrays import Array, blur

PIXEL_MM = 2.5
SIZE_MULTIPLE = 8  # three poolings
_NEIGHBOURHOOD_MM = 45.0
_BRIGHTEST = 4.0


def normalise(images: Array) -> Array:
    """Divide each image (last two axes, black at 0) by the brightness of the tissue nearby.

    Weighting each pixel by its own brightness leaves air out, so the result depends
    little on the field of view, the scanner's scale or the coil's shading.
    """
    images = np.maximum(images, 0, dtype=np.float32)
    images /= np.maximum(images.mean(axis=(-2, -1), keepdims=True), 1e-30)
    weight = np.sqrt(images)
    sigma = _NEIGHBOURHOOD_MM / PIXEL_MM
    # The added constants keep noise dark where there is no tissue nearby.
    tissue = (blur(images * weight, sigma) + 0.1) / (blur(weight, sigma) + 0.1)
    return np.minimum(images / tissue, _BRIGHTEST)
