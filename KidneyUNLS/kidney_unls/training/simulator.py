"""Draws labelled training slices: real anatomy in random planes, phases and scanners."""

from __future__ import annotations

import numpy as np
from scipy.spatial.transform import Rotation

from ..arrays import Array
from ..grid import AXIAL, CORONAL, SAGITTAL
from ..normalise import PIXEL_MM, normalise
from .anatomy import Anatomy, Body, Scan
from .contrast import Contrast
from .painting import Canvas, PlacedKidney, smooth_noise
from .scanner import acquire


def simulate_batch(
    anatomy: Anatomy, count: int, size: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Normalised images (n, size, size, 1), and the outputs wanted (n, size, size, 3)."""
    images, labels = zip(*(_simulate(anatomy, size, rng) for _ in range(count)), strict=True)
    return normalise(np.stack(images))[..., None], np.stack(labels)


def _simulate(anatomy: Anatomy, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    body = anatomy.bodies[rng.integers(len(anatomy.bodies))]
    source = rng.random()
    if source < 0.14:
        scan = anatomy.mr_scans[rng.integers(len(anatomy.mr_scans))]
        canvas = _from_scan(scan, size, rng, CORONAL, tilt_degrees=2)
    elif source < 0.22:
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
    target = kidneys[rng.integers(len(kidneys))].centre
    points = _slice_points(target, plane, tilt_degrees, size, rng)
    canvas = Canvas(points, Contrast.random(rng), rng)
    canvas.water[:] = scan.image.at(points)
    uptake = 0.6 * float(canvas.water.mean()) * (canvas.contrast.uptake > 0 and rng.random() < 0.7)
    for kidney in kidneys:
        canvas.paint_kidney(kidney, only_uptake=uptake)
    scanned = scan.image.contains(points)
    canvas.water *= scanned
    canvas.labels *= scanned[..., None]
    return canvas


def _from_body(body: Body, anatomy: Anatomy, size: int, rng: np.random.Generator) -> Canvas:
    grafted = len(body.graft_sites) > 0 and rng.random() < 0.33
    kidneys, middle = [], body.scan.middle
    for own in body.scan.kidneys:
        if rng.random() < 0.05:
            continue
        atrophic = rng.random() < (0.5 if grafted else 0.05)
        scale = rng.uniform(0.6, 0.85) if atrophic else rng.uniform(0.95, 1.2)
        shape = own
        if rng.random() < 0.3:  # someone else's kidney, mirrored to this side if need be
            shape = anatomy.shapes[rng.integers(len(anatomy.shapes))]
            scale *= (own.volume_ml / shape.volume_ml) ** (1 / 3)
        mirror = 1 if shape.leans_right == own.leans_right else -1
        stretch = rng.uniform((0.88, 0.92, 0.94), (1.08, 1.08, 1.18))
        matrix = random_turn(rng, 4) @ np.diag(scale * stretch * (mirror, 1, 1))
        kidneys.append(PlacedKidney(shape, own.centre + rng.normal(0, 2, 3), matrix, middle[0]))
    target = body.scan.kidneys[rng.integers(2)].centre
    if grafted:
        shape = anatomy.shapes[rng.integers(len(anatomy.shapes))]
        spin = Rotation.from_euler("z", rng.uniform(0, 360), degrees=True).as_matrix()
        matrix = random_turn(rng, 22) @ spin * rng.uniform(0.9, 1.12)
        site = rng.choice(body.graft_sites) + rng.normal(0, 3, 3)
        kidneys.append(PlacedKidney(shape, site, matrix, middle[0], transplant=True))
        target = site if rng.random() < 0.85 else target
    if rng.random() < 0.24:  # anywhere in the body, to learn what is not a kidney
        target = middle + rng.uniform((-110, -60, -200), (110, 110, 110))

    points = _slice_points(target, _random_plane(rng), 10, size, rng)
    canvas = Canvas(points, Contrast.random(rng), rng)
    canvas.paint_body(body)
    if rng.random() < 0.25:
        canvas.paint_decoy(points[0, rng.integers(size), rng.integers(size)])
    for kidney in kidneys:
        canvas.paint_kidney(kidney)
    return canvas


def _slice_points(
    target: Array, plane: Array, tilt_degrees: float, size: int, rng: np.random.Generator
) -> Array:
    """Points (2, size, size, 3) of a warped, thick slice that passes near `target`."""
    normal, down, across = plane @ random_turn(rng, tilt_degrees)
    angle = np.radians(rng.normal(0, 6) if rng.random() < 0.7 else rng.uniform(-50, 50))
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
    return np.asarray(rng.choice([CORONAL, AXIAL, SAGITTAL], p=[0.7, 0.18, 0.12]))


def random_turn(rng: np.random.Generator, spread_degrees: float) -> Array:
    return np.asarray(Rotation.from_rotvec(rng.normal(0, spread_degrees, 3), True).as_matrix())
