"""Decides which kidneys a simulated patient has, what ails them, and how they lie."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import StrEnum, auto

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.arrays import Array
from ...core.labels import LEFT, RIGHT, TRANSPLANT
from .anatomy import Anatomy
from .bodies import CT_FAT, CT_MUSCLE, Body, Scan, Tissue
from .canvas import distance
from .contrast import log_uniform
from .kidney_shape import KidneyShape

_ISTHMUS = np.array([0, 50, -75])  # mm from between the kidneys: lower, in front of the aorta
_SKIN_MM, _NARROWEST_FLANK_MM = 8, 120  # the latter from the midline
_RADIUS_MM = 35.0  # of an ordinary kidney, roughly


class Finding(StrEnum):
    HEALTHY = auto()
    ATROPHIC = auto()
    SCARS = auto()
    INFARCTS = auto()
    CYSTS = auto()
    DILATED = auto()
    TUMOUR = auto()
    POLYCYSTIC = auto()
    MICROCYSTIC = auto()
    HORSESHOE = auto()
    STRIATED = auto()


# How often each is drawn, the range of the kidney's size, and how often both sides have it.
_FINDINGS = {
    Finding.HEALTHY: (0.43, (0.92, 1.2), 1.0),
    Finding.ATROPHIC: (0.04, (0.45, 0.85), 0.5),
    Finding.SCARS: (0.02, (0.8, 1.1), 0.3),
    Finding.INFARCTS: (0.03, (0.9, 1.15), 0.2),
    Finding.CYSTS: (0.07, (0.9, 1.2), 0.5),
    Finding.DILATED: (0.14, (0.95, 1.9), 0.45),
    Finding.TUMOUR: (0.09, (0.95, 1.4), 0.1),
    Finding.POLYCYSTIC: (0.09, (0.9, 2.3), 0.85),
    Finding.MICROCYSTIC: (0.06, (1.4, 3.0), 0.6),
    Finding.HORSESHOE: (0.03, (1, 1), 1.0),
    Finding.STRIATED: (0.0, (1.4, 2.8), 0.6),  # only among the hard cases
}


@dataclass(frozen=True)
class PlacedKidney:
    """A shape, moved to `centre` and deformed by `matrix`."""

    form: KidneyShape
    label: int
    centre: Array
    matrix: Array
    finding: Finding = Finding.HEALTHY
    function: float = 1.0  # the share of a healthy kidney's enhancement
    push_mm: float = 0.0  # how far it displaces its neighbours
    # A plane in its shape, as a point and a normal, beyond which it has lost its blood supply.
    dead_beyond: tuple[Array, Array] | None = None
    gape_mm: float = 0.0  # the radius of a hilum that stands wide open around a full pelvis

    def to_shape(self, points: Array) -> Array:
        """Points (3, n) in the patient, as points in the shape."""
        inverse = np.linalg.inv(self.matrix)
        offset = self.form.centre - inverse @ self.centre
        return np.asarray(inverse.astype(np.float32) @ points + offset.astype(np.float32)[:, None])

    def to_patient(self, points: Array) -> Array:
        """Points (..., 3) in the shape, as points in the patient."""
        return np.asarray((points - self.form.centre) @ self.matrix.T + self.centre)

    @property
    def scattered(self) -> Array:
        """Points (n, 3) in the patient, spread through the kidney."""
        return self.to_patient(self.form.scattered)

    def reach(self, way: Array) -> float:
        """How far it extends from its centre in this direction."""
        return float(((self.scattered - self.centre) @ way).max())

    def before_push(self, points: Array) -> Array:
        """Where the tissue at points (3, n) lay before this kidney pushed it aside."""
        if self.push_mm <= 0:
            return points
        reach = distance(points, self.centre) + 1
        pushed = (
            self.push_mm * -np.expm1(-reach / (1.2 * self.push_mm)) * np.exp(-((reach / 130) ** 2))
        )
        return np.asarray(
            points - (points - self.centre.astype(np.float32)[:, None]) * (pushed / reach)
        )


def own_kidneys(scan: Scan) -> list[PlacedKidney]:
    return [
        PlacedKidney(form, label, form.centre, np.eye(3))
        for label, form in zip((RIGHT, LEFT), scan.kidneys, strict=True)
    ]


def random_finding(rng: np.random.Generator) -> Finding:
    return list(_FINDINGS)[rng.choice(len(_FINDINGS), p=[row[0] for row in _FINDINGS.values()])]


def native_kidneys(
    scan: Scan, anatomy: Anatomy, finding: Finding, rng: np.random.Generator, least: float = 0
) -> list[PlacedKidney]:
    """Both kidneys, of which at least the first has the finding. None is under `least` in size."""
    if finding == Finding.HORSESHOE:
        return _horseshoe(scan, rng)
    other = finding if rng.random() < _FINDINGS[finding][2] else Finding.HEALTHY
    shared, own = rng.random(), own_kidneys(scan)[:: rng.choice((1, -1))]
    kidneys = []
    for kidney, ailment in zip(own, (finding, other), strict=True):
        low, high = _FINDINGS[ailment][1]
        scale = low * (high / low) ** (0.7 * shared + 0.3 * rng.random())
        kidneys.append(_native(replace(kidney, finding=ailment), max(scale, least), anatomy, rng))
    return kidneys


def graft(body: Body, anatomy: Anatomy, rng: np.random.Generator) -> PlacedKidney:
    form = anatomy.shapes[rng.integers(len(anatomy.shapes))]
    if rng.random() < 0.3:  # or a CT's texture would be a sign of a native kidney
        form = anatomy.bodies[rng.integers(len(anatomy.bodies))].scan.kidneys[rng.integers(2)]
    site = rng.choice(body.graft_sites) + rng.normal(0, 5, 3)
    medial = np.pi if site[0] > body.bifurcation[0] else 0
    facing = rng.normal(medial, 0.5) if rng.random() < 0.6 else rng.uniform(0, 2 * np.pi)
    spin = Rotation.from_euler("z", facing - np.arctan2(form.outward[1], form.outward[0]))
    stretch = np.diag(rng.uniform(0.92, 1.25) * rng.uniform((1, 1, 0.9), (1.15, 1.15, 1.05)))
    matrix = random_turn(rng, rng.uniform(10, 40)) @ spin.as_matrix() @ stretch
    findings = (Finding.HEALTHY, Finding.DILATED, Finding.INFARCTS)
    return PlacedKidney(
        form,
        TRANSPLANT,
        site,
        matrix,
        findings[rng.choice(3, p=(0.8, 0.12, 0.08))],
        _function(rng, 0.1),
        rng.uniform(8, 28),
    )


def in_the_flank(kidney: PlacedKidney, body: Body, rng: np.random.Generator) -> PlacedKidney:
    """A graft that rises above the iliac crest, and lies against the muscles of the abdominal wall."""
    start = body.bifurcation + rng.uniform((0, -20, -45), (0, 10, 25))
    way = np.array([np.sign(kidney.centre[0] - start[0]), rng.uniform(-0.1, 0.3), 0])
    way /= np.linalg.norm(way)
    steps_mm = np.arange(250)
    line = start + steps_mm[:, None] * way
    inside = np.logical_and.accumulate(body.tissue.at(line, order=0) != Tissue.AIR)
    lean = inside & (body.grey.at(line) > (CT_FAT + CT_MUSCLE) / 2) & np.roll(inside, -_SKIN_MM)
    edge_mm = steps_mm[lean].max(initial=_NARROWEST_FLANK_MM) - rng.uniform(8, 18)
    centre = start + way * max(edge_mm - kidney.reach(way), _NARROWEST_FLANK_MM / 2)
    return replace(kidney, centre=centre, push_mm=rng.uniform(0, 12))


def with_dead_pole(kidney: PlacedKidney, rng: np.random.Generator) -> PlacedKidney:
    """An artery of its own supplied that part, so the border is about flat."""
    places = kidney.form.scattered
    normal = np.array([0, 0, rng.choice((-1, 1))]) @ random_turn(rng, rng.uniform(5, 35))
    border = places[np.argsort(places @ normal)[int(rng.uniform(0.5, 0.88) * len(places))]]
    return replace(kidney, dead_beyond=(border, normal))


def random_turn(rng: np.random.Generator, spread_degrees: float) -> Array:
    return np.asarray(Rotation.from_rotvec(rng.normal(0, spread_degrees, 3), True).as_matrix())


def _native(
    own: PlacedKidney, scale: float, anatomy: Anatomy, rng: np.random.Generator
) -> PlacedKidney:
    form, growth = own.form, max(scale - 1.1, 0) * _RADIUS_MM
    if own.finding == Finding.TUMOUR and anatomy.shapes_with_tumour and rng.random() < 0.6:
        form = anatomy.shapes_with_tumour[rng.integers(len(anatomy.shapes_with_tumour))]
        growth += max((form.volume_ml / own.form.volume_ml) ** (1 / 3) - 1.1, 0) * _RADIUS_MM
    elif rng.random() < 0.45:  # someone else's kidney, mirrored to this side if need be
        form = anatomy.shapes[rng.integers(len(anatomy.shapes))]
        scale *= (own.form.volume_ml / form.volume_ml) ** (1 / 3)
    mirror = 1 if form.leans_right == own.form.leans_right else -1
    stretch = rng.uniform((0.88, 0.92, 0.94), (1.08, 1.08, 1.18))
    stretch *= 1 + rng.uniform(0, growth / 200) * np.array(
        [0.8, 0.8, -0.7]
    )  # swollen, it is rounder
    matrix = random_turn(rng, 5) @ np.diag(scale * stretch * (mirror, 1, 1))
    # It grows away from the spine and the diaphragm.
    away = rng.uniform(0.2, 0.8, 3) * (1 if own.label == RIGHT else -1, 1, -1.3)
    return replace(
        own,
        form=form,
        centre=own.centre + rng.normal(0, 2, 3) + growth * away,
        matrix=matrix,
        function=_function(rng, 0.08 if own.finding == Finding.HEALTHY else 0.25),
        push_mm=growth * rng.uniform(0.3, 0.8),
    )


def _long_axis(points: Array) -> Array:
    """Towards the head."""
    axis = np.linalg.eigh(np.cov(points.T))[1][:, -1]
    return np.asarray(axis * np.sign(axis[2]))


def _function(rng: np.random.Generator, failing_share: float) -> float:
    return log_uniform(rng, 0.04, 0.6) if rng.random() < failing_share else rng.uniform(0.85, 1.1)


def _horseshoe(scan: Scan, rng: np.random.Generator) -> list[PlacedKidney]:
    """The body's own kidneys, turned so that their lower poles meet across the midline."""
    isthmus, halves = scan.middle + _ISTHMUS + rng.normal(0, 5, 3), []
    for own in own_kidneys(scan):
        inner = own.scattered - own.centre
        axis = _long_axis(inner)
        upward = own.centre - isthmus
        upward /= np.linalg.norm(upward)
        turn = Rotation.align_vectors([upward], [axis])[0].as_matrix()
        centre = isthmus - upward * ((inner @ axis).min() + rng.uniform(8, 16))
        halves.append(replace(own, centre=centre, matrix=turn, finding=Finding.HORSESHOE))
    return halves
