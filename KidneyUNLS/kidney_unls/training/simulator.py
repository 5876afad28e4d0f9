"""Draws labelled training slices: real anatomy in random planes, phases and scanners."""

from __future__ import annotations

import numpy as np

from ..core.arrays import Array
from ..core.grid import AXIAL, CORONAL, SAGITTAL
from ..network.preprocessing import PIXEL_MM, normalise
from .anatomy import Anatomy, Body, Scan
from .contrast import Contrast
from .kidney_painting import paint_kidney
from .painting import Canvas, smooth_noise
from .placement import PlacedKidney, random_kidneys, random_turn
from .scanner import acquire


def simulate_batch(
    anatomy: Anatomy, count: int, shape: tuple[int, int], rng: np.random.Generator
) -> tuple[Array, Array]:
    """Normalised images (count, *shape, 1), and the outputs wanted (count, *shape, 3)."""
    size = max(shape)
    images, labels = zip(*(_simulate(anatomy, size, rng) for _ in range(count)), strict=True)
    middle = [slice((size - side) // 2, (size + side) // 2) for side in shape]
    return normalise(np.stack(images)[:, *middle])[..., None], np.stack(labels)[:, *middle]


def _simulate(anatomy: Anatomy, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    body = anatomy.bodies[rng.integers(len(anatomy.bodies))]
    source = rng.random()
    if source < 0.15:
        scan = anatomy.mr_scans[rng.integers(len(anatomy.mr_scans))]
        canvas = _from_scan(scan, size, rng, _random_plane(rng), tilt_degrees=3)
    elif source < 0.23:
        canvas = _from_scan(body.scan, size, rng, _random_plane(rng), tilt_degrees=10)
    else:
        canvas = _from_body(body, anatomy, size, rng)
    image = acquire(canvas.water.mean(axis=0), canvas.fat.mean(axis=0), rng)
    labels = canvas.labels.mean(axis=0)
    if rng.random() < 0.3:  # in use the darkest tissue becomes black where no air is in view
        image -= np.percentile(image, 0.5)
    if rng.random() < 0.12:  # a border, as left by cropping, padding or rotating
        index, angle = np.indices(image.shape) - size / 2, rng.uniform(0, 2 * np.pi)
        outside = (
            np.tensordot((np.cos(angle), np.sin(angle)), index, 1) > rng.uniform(0.25, 0.5) * size
        )
        image[outside], labels[outside] = 0, 0
    return image, labels


def _from_scan(
    scan: Scan, size: int, rng: np.random.Generator, plane: Array, tilt_degrees: float
) -> Canvas:
    kidneys = [
        PlacedKidney(shape, shape.centre, np.eye(3), scan.middle[0]) for shape in scan.kidneys
    ]
    points = _slice_points(_target(scan, kidneys, rng), plane, tilt_degrees, size, rng)
    canvas = Canvas(points, Contrast.random(rng), rng)
    canvas.water[:] = scan.image.at(points)
    uptake = 0.6 * float(canvas.water.mean()) * (canvas.contrast.uptake > 0 and rng.random() < 0.7)
    for kidney in kidneys:
        paint_kidney(canvas, kidney, only_uptake=uptake)
    scanned = scan.image.contains(points)
    canvas.water *= scanned
    canvas.labels *= scanned[..., None]
    return canvas


def _from_body(body: Body, anatomy: Anatomy, size: int, rng: np.random.Generator) -> Canvas:
    kidneys = random_kidneys(body, anatomy, rng)
    grafted = kidneys and kidneys[-1].transplant
    sights = kidneys[-1:] if grafted and rng.random() < 0.8 else kidneys
    target = _target(body.scan, sights, rng)
    points = _slice_points(target, _random_plane(rng), 10, size, rng)
    canvas = Canvas(points, Contrast.random(rng), rng)
    canvas.paint_body(body)
    if rng.random() < 0.28:
        canvas.paint_decoy(points[0, rng.integers(size), rng.integers(size)])
    if rng.random() < 0.3:
        side = np.sign(target[0] - body.scan.middle[0])
        canvas.paint_arm(
            target * (0, 1, 1) + (body.scan.middle[0] + side * rng.uniform(170, 230), 0, 0)
        )
    for kidney in kidneys:
        paint_kidney(canvas, kidney)
    return canvas


def _target(scan: Scan, kidneys: list[PlacedKidney], rng: np.random.Generator) -> Array:
    """Mostly a kidney; otherwise anywhere in the body, to learn what is not one."""
    if not kidneys or rng.random() < 0.27:
        return np.asarray(rng.choice(scan.landmarks))
    return kidneys[rng.integers(len(kidneys))].centre


def _slice_points(
    target: Array, plane: Array, tilt_degrees: float, size: int, rng: np.random.Generator
) -> Array:
    """Points (2, size, size, 3) of a warped, thick slice that passes near `target`."""
    normal, down, across = plane @ random_turn(rng, tilt_degrees)
    angle = np.radians(rng.normal(0, 6) if rng.random() < 0.62 else rng.uniform(-55, 55))
    down, across = (
        np.cos(angle) * down + np.sin(angle) * across,
        (np.cos(angle) * across - np.sin(angle) * down) * rng.choice([-1, 1]),
    )
    child = rng.random() < 0.12
    zoom = rng.uniform(1.2, 1.9) if child else rng.uniform(0.78, 1.2)
    offsets = (np.indices((size, size)) - size * rng.uniform(0.25, 0.75, (2, 1, 1))) * PIXEL_MM
    offsets *= zoom * rng.uniform(0.9, 1.1, (2, 1, 1))
    offsets += rng.uniform(0, 3.5) * np.stack([smooth_noise(rng, size, 55) for _ in range(2)])
    spread_mm = 28 if abs(normal[2]) > 0.7 else 14
    spread_mm *= 2 if rng.random() < 0.15 else 1  # slices that just miss the kidney
    layers = rng.normal(0, spread_mm) + np.array([-0.25, 0.25]) * rng.uniform(2, 10)
    in_plane = offsets[0, ..., None] * down + offsets[1, ..., None] * across
    return np.asarray(target + in_plane + layers[:, None, None, None] * normal)


def _random_plane(rng: np.random.Generator) -> Array:
    return np.asarray(rng.choice([CORONAL, AXIAL, SAGITTAL], p=[0.64, 0.22, 0.14]))
