"""Whole simulated series, with their true labels."""

from __future__ import annotations

import numpy as np

from ...core.arrays import Array
from ...core.series import Series
from ...motion.tracking import move
from .canvas import slices_of
from .scanner import acquire, display
from .scenes import Patient, View, paint_scene


def scan_series(
    patient: Patient, view: View, moments: Array, rng: np.random.Generator, *, size: float = 1.0
) -> tuple[Series, Array]:
    """A breathing series of a patient `size` times an adult's, with a slice between each two layers."""
    canvas = paint_scene(patient, view, moments, rng)
    steps = view.axes * canvas.spacing[:, None]
    breaths_mm = rng.uniform(0, 14) * np.sin(rng.uniform(0, np.pi, len(moments))) ** 4
    shifts = np.outer(breaths_mm - breaths_mm[0], view.axes[:, 2] * (0, 1, 1) / canvas.spacing)

    fat, *water = slices_of(canvas, canvas.signal)
    pixels = display(acquire(move(np.array(water), shifts), move(fat[None], shifts), rng), rng)
    labels = np.zeros(pixels.shape, np.uint8)
    for one in canvas.objects:
        if one.label:
            labels[move(slices_of(canvas, one.share)[None], shifts) > 0.5] = one.label
    affine = np.eye(4)
    affine[:3, :3] = size * steps[::-1].T
    return Series(pixels, affine, simulated=True), labels
