"""Cysts and masses, which look alike in a kidney and elsewhere."""

from __future__ import annotations

import numpy as np

from ...core.arrays import Array
from .canvas import Canvas, step


def cyst_signal(canvas: Canvas, bled: float) -> Array:
    """Clear fluid, but for a share `bled` of cysts."""
    rng, contrast = canvas.rng, canvas.contrast
    if rng.random() < bled:
        return contrast.tissue(contrast.either(rng, (0.8, 3), (0.8, 5)))
    return contrast.tissue(contrast.fluid * rng.uniform(0.8, 1.15))


def paint_cysts(canvas: Canvas, centres: Array, radii: Array, wall: Array) -> Array:
    """Balls that flatten each other, with walls of the signal `wall`. Returns their share."""
    rng = canvas.rng
    some = canvas.points[:, :: canvas.points.shape[1] // 600 + 1]
    shown = _distances(centres, some).min(axis=1) < radii + 6
    if not shown.any():
        return np.zeros(canvas.points.shape[1], np.float32)
    depths = radii[shown, None].astype(np.float32) - _distances(centres[shown], canvas.points)
    own = depths.argmax(axis=0)[None]
    depth = np.take_along_axis(depths, own, 0)[0] + rng.uniform(0, 0.8) * canvas.noise(14)
    np.put_along_axis(depths, own, -99, 0)
    bled = rng.uniform(0, 0.3)
    fluid = np.hstack([cyst_signal(canvas, bled) for _ in range(len(depths))]).take(own[0], axis=1)
    share = canvas.fill(depth, wall)
    apart = (depth - np.maximum(depths.max(axis=0), -3)) / 2
    canvas.fill(np.minimum(depth, apart) - rng.uniform(0, 0.8), fluid)
    return share


def paint_mass(canvas: Canvas, depth: Array) -> Array:
    """A solid tumour where `depth` is positive, perhaps with a capsule and necrosis."""
    rng, contrast = canvas.rng, canvas.contrast
    between = rng.uniform
    solid = contrast.tissue(
        contrast.either(rng, (0.6, 1.5), (0.8, 6)),
        fat=between(0.3, 0.9) * (rng.random() < 0.08),
        fast=between(0, 1) ** 2,
        slow=between(0, 0.3),
    )
    solid = solid * np.abs(
        1 + between(0, 0.22) * canvas.noise(between(3, 9)) + between(0, 0.22) * canvas.noise(20)
    )
    necrosis = step(canvas.noise(between(10, 35)) + depth / between(10, 60) - between(0.5, 4), 0.6)
    solid += necrosis * (cyst_signal(canvas, 0.3) - solid)
    capsule = contrast.tissue(between(0.5, 1.2), slow=between(0, 0.8))
    solid += step(between(-1, 2) - depth, canvas.pixel_mm) * (capsule - solid)
    return canvas.fill(depth, solid)


def _distances(centres: Array, points: Array) -> Array:
    """From each of the centres (m, 3) to each of the points (3, n)."""
    middle = centres.mean(axis=0).astype(np.float32)
    centres, points = (centres - middle).astype(np.float32), points - middle[:, None]
    squares = (centres**2).sum(axis=1)[:, None] + (points**2).sum(axis=0) - 2 * centres @ points
    return np.asarray(np.sqrt(np.maximum(squares, 0)))
