"""Decides which kidneys a simulated patient has, and how they lie."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from ..core.arrays import Array
from .anatomy import Anatomy, Body
from .kidney_shape import KidneyShape

_ISTHMUS = np.array([0, 50, -75])  # mm from between the kidneys: lower, in front of the aorta


@dataclass(frozen=True)
class PlacedKidney:
    """A shape, moved to `centre` and deformed by `matrix`."""

    shape: KidneyShape
    centre: Array
    matrix: Array
    midline_x: float
    transplant: bool = False
    function: float = 1.0  # the share of a healthy kidney's enhancement
    finding: str = ""  # one that `paint_kidney` paints for certain; others come by chance

    def to_shape(self, points: Array) -> Array:
        return np.asarray((points - self.centre) @ np.linalg.inv(self.matrix).T + self.shape.centre)


def random_kidneys(body: Body, anatomy: Anatomy, rng: np.random.Generator) -> list[PlacedKidney]:
    """The native kidneys, and last the graft if there is one."""
    grafted = len(body.graft_sites) > 0 and rng.random() < 0.36
    kidneys = [
        _native(own, body, anatomy, rng, failed=grafted)
        for own in body.scan.kidneys
        if rng.random() > 0.05
    ]
    if grafted:
        kidneys.append(_graft(body, anatomy, rng))
    elif rng.random() < 0.06:
        kidneys = horseshoe(body, rng)
    return [
        replace(kidney, function=rng.uniform(0, 0.5)) if rng.random() < 0.13 else kidney
        for kidney in kidneys
    ]


def horseshoe(body: Body, rng: np.random.Generator) -> list[PlacedKidney]:
    """The body's own kidneys, turned so that their lower poles meet across the midline."""
    middle, halves = body.scan.middle, []
    isthmus = middle + _ISTHMUS + rng.normal(0, 5, 3)
    for own in body.scan.kidneys:
        inner = own.inner_points() - own.centre
        axis = np.linalg.eigh(np.cov(inner.T))[1][:, -1]
        axis *= np.sign(axis[2])
        upward = own.centre - isthmus
        upward /= np.linalg.norm(upward)
        turn = Rotation.align_vectors([upward], [axis])[0].as_matrix()
        centre = isthmus - upward * ((inner @ axis).min() + rng.uniform(10, 18))
        halves.append(PlacedKidney(own, centre, turn, middle[0]))
    return halves


def _native(
    own: KidneyShape, body: Body, anatomy: Anatomy, rng: np.random.Generator, *, failed: bool
) -> PlacedKidney:
    scale, finding = rng.uniform(0.95, 1.2), ""
    if rng.random() < (0.5 if failed else 0.07):  # atrophy
        scale = rng.uniform(0.45, 0.85)
    elif rng.random() < 0.03:
        scale, finding = rng.uniform(1.1, 1.5), "polycystic"
    shape = own
    if rng.random() < 0.4:  # someone else's kidney, mirrored to this side if need be
        shape = anatomy.shapes[rng.integers(len(anatomy.shapes))]
        scale *= (own.volume_ml / shape.volume_ml) ** (1 / 3)
    mirror = 1 if shape.leans_right == own.leans_right else -1
    stretch = rng.uniform((0.88, 0.92, 0.94), (1.08, 1.08, 1.18))
    matrix = random_turn(rng, 4) @ np.diag(scale * stretch * (mirror, 1, 1))
    centre = own.centre + rng.normal(0, 2, 3)
    return PlacedKidney(shape, centre, matrix, body.scan.middle[0], finding=finding)


def _graft(body: Body, anatomy: Anatomy, rng: np.random.Generator) -> PlacedKidney:
    shape = anatomy.shapes[rng.integers(len(anatomy.shapes))]
    if rng.random() < 0.3:  # or a CT's texture would be a sign of a native kidney
        shape = anatomy.bodies[rng.integers(len(anatomy.bodies))].scan.kidneys[rng.integers(2)]
    spin = Rotation.from_euler("z", rng.uniform(0, 360), degrees=True).as_matrix()
    matrix = random_turn(rng, rng.uniform(12, 42)) @ spin * rng.uniform(0.85, 1.15)
    site = rng.choice(body.graft_sites) + rng.normal(0, 6, 3)
    return PlacedKidney(shape, site, matrix, body.scan.middle[0], transplant=True)


def random_turn(rng: np.random.Generator, spread_degrees: float) -> Array:
    return np.asarray(Rotation.from_rotvec(rng.normal(0, spread_degrees, 3), True).as_matrix())
