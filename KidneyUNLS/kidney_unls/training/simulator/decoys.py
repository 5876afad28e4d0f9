"""Paints what is no kidney, but may be taken for one."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...core.arrays import Array
from .canvas import Canvas, distance, step
from .contrast import log_uniform
from .lesions import cyst_signal, paint_cysts, paint_mass
from .placement import random_turn

Decoy = Callable[[Canvas, Array, Array], Array]  # from depth and centre, to its share


def paint_decoy(canvas: Canvas, decoy: Decoy, centre: Array, radius_mm: float) -> None:
    """Paint one of the decoys below into a lumpy ellipsoid, where the body is."""
    rng = canvas.rng
    radii = radius_mm * rng.uniform(0.6, 1.3, 3)
    near = (distance(canvas.points, centre) < radii.max() + 12) & canvas.signal.any(axis=0)
    if not near.any():
        return
    part = canvas.part(np.flatnonzero(near))
    to_ball = (random_turn(rng, 25) / radii[:, None]).astype(np.float32)
    depth = (1 - distance(to_ball @ part.points, to_ball @ centre)) * np.float32(radii.min())
    depth += rng.uniform(0, 0.12) * float(radii.min()) * part.noise(1.3 * radius_mm)
    canvas.put_back(part, decoy(part, depth, centre))


def bladder(canvas: Canvas, depth: Array, centre: Array) -> Array:
    between, contrast = canvas.rng.uniform, canvas.contrast
    share = canvas.fill(depth, _wall(canvas))
    canvas.fill(depth - between(1.5, 6), contrast.tissue(contrast.fluid))
    settled = centre[1] + between(-15, 60) - canvas.points[1]  # the agent sinks
    opacified = contrast.tissue(contrast.fluid, urine=between(0.3, 2.5), slow=between(0, 0.5))
    canvas.fill(np.minimum(depth - 4, settled / 3), opacified)
    return share


def uterus(canvas: Canvas, depth: Array, _: Array) -> Array:
    """Myometrium, junctional zone and endometrium."""
    rng, contrast = canvas.rng, canvas.contrast
    muscle = contrast.tissue(contrast.either(rng, (0.9, 1.3), (1.5, 3.5)), fast=rng.uniform(0.3, 1))
    share = canvas.fill(depth, muscle * (1 + rng.uniform(0, 0.2) * canvas.noise(5)))
    inner = depth - rng.uniform(8, 18)
    canvas.fill(inner, contrast.tissue(rng.uniform(0.7, 1.3), fast=rng.uniform(0.2, 1)))
    canvas.fill(inner - rng.uniform(2, 7), contrast.tissue(0.8 * contrast.fluid, slow=0.4))
    return share


def mass(canvas: Canvas, depth: Array, _: Array) -> Array:
    return paint_mass(canvas, depth)


def collection(canvas: Canvas, depth: Array, _: Array) -> Array:
    """A gallbladder, a lymphocele or an ovarian cyst."""
    share = canvas.fill(depth, _wall(canvas))
    canvas.fill(depth - canvas.rng.uniform(0, 2.5), cyst_signal(canvas, 0.3))
    return share


def cysts(canvas: Canvas, depth: Array, centre: Array) -> Array:
    """A few, scattered as in a liver or an ovary."""
    count = canvas.rng.integers(1, 8)
    centres = centre + canvas.rng.normal(0, max(float(depth.max()), 5), (count, 3))
    return paint_cysts(canvas, centres, canvas.rng.uniform(3, 13, count), _wall(canvas))


def bowel(canvas: Canvas, depth: Array, _: Array) -> Array:
    """Winding loops with folds."""
    between = canvas.rng.uniform
    calibre = between(7, 18)
    loops = np.minimum(calibre * (1 - 2 * np.abs(canvas.noise(3.5 * calibre))), depth)
    share = canvas.fill(loops, _wall(canvas))
    folds = between(0, 9) * step(0.3 - np.abs(canvas.noise(between(4, 10))), 0.4)
    contents = cyst_signal(canvas, 0.4) * step(canvas.noise(between(5, 30)) + between(0, 3), 1)
    canvas.fill(loops - between(1.5, 4) - folds, contents)
    return share


def jejunum(canvas: Canvas, depth: Array, _: Array) -> Array:
    """Empty loops, packed together. They enhance as early as the cortex, and nearly as much."""
    rng, contrast = canvas.rng, canvas.contrast
    calibre = rng.uniform(8, 16)
    loops = np.minimum(calibre * np.abs(canvas.noise(3 * calibre)) - rng.uniform(-1, 1.5), depth)
    wall = contrast.tissue(contrast.either(rng, (0.8, 1.6), (1.5, 4)), fast=rng.uniform(0.35, 1.05))
    folds = 1 + rng.uniform(0.03, 0.25) * canvas.noise(rng.uniform(3, 8))
    share = canvas.fill(loops, wall * np.abs(folds))
    canvas.fill((loops - rng.uniform(0.5, 2) * calibre) / 2, cyst_signal(canvas, 0.5))
    return share


def muscle(canvas: Canvas, depth: Array, centre: Array) -> Array:
    """With fat between its fibres, which fan out as in a buttock or run side by side as in a psoas."""
    rng, contrast = canvas.rng, canvas.contrast
    origin = centre + rng.normal(0, log_uniform(rng, 40, 200), 3)
    fibres = canvas.rays(origin, float(np.linalg.norm(origin - centre)), rng.uniform(3, 9))
    flesh = contrast.tissue(rng.uniform(0.75, 1.2), slow=rng.uniform(0, 0.12))
    fat = step(fibres - rng.uniform(0.5, 2.5), 1.5) * rng.uniform(0.2, 0.8)
    return canvas.fill(depth, flesh + fat * (contrast.tissue(0, fat=1) - flesh))


def heart(canvas: Canvas, depth: Array, _: Array) -> Array:
    """Or an aneurysm."""
    contrast = canvas.contrast
    share = canvas.fill(depth, contrast.tissue(1, fast=0.3))
    canvas.fill(depth - canvas.rng.uniform(2, 12), contrast.tissue(contrast.blood, blood=1))
    return share


def paint_iliac_vessels(canvas: Canvas, bifurcation: Array) -> None:
    """An artery and a vein on each side, on their way to the groin."""
    rng, contrast = canvas.rng, canvas.contrast
    artery = contrast.tissue(contrast.blood, blood=rng.uniform(0.7, 1.4))
    vein = contrast.tissue(contrast.blood, slow=rng.uniform(0.4, 1.1))
    for side in (-1, 1):
        start, end = bifurcation + rng.normal([(15, -20, -25), (62, 5, -150)], 4) * (side, 1, 1)
        for signal, aside in ((vein, np.array([-5 * side, -11, 0])), (artery, 0)):
            canvas.fill(
                rng.uniform(4, 7) - distance(canvas.points, start + aside, end + aside), signal
            )


def paint_arm(canvas: Canvas, centre: Array) -> None:
    """An arm beside the body, where the CTs have none."""
    between, tissue = canvas.rng.uniform, canvas.contrast.tissue
    radius = between(28, 50)
    squash = np.array([1, 1, between(0.1, 0.6)], np.float32)
    reach = distance(canvas.points * squash[:, None], centre * squash) + 2 * canvas.noise(40)
    air = ~canvas.signal.any(axis=0)
    muscle = tissue(between(0.8, 1.8), slow=0.1) * (1 + 0.15 * canvas.noise(9))
    for edge, signal in (
        (radius, tissue(0, fat=1)),
        (radius - between(3, 14), muscle),
        (11, tissue(0.1)),
        (7, tissue(0, fat=1)),
    ):
        canvas.cover(air * step(edge - reach, canvas.pixel_mm), signal)


def _wall(canvas: Canvas) -> Array:
    rng = canvas.rng
    return canvas.contrast.tissue(rng.uniform(0.7, 1.5), fast=rng.uniform(0.05, 0.9))
