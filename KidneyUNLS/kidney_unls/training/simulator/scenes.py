"""Draws a random patient and a view through them, and paints what it shows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Array
from ...core.grid import AXIAL, CORONAL, SAGITTAL
from . import decoys
from .anatomy import Anatomy
from .bodies import Body, Scan
from .body_painting import paint_body
from .canvas import Canvas, smooth_noise
from .contrast import Contrast, log_uniform
from .kidney_painting import paint_kidney
from .placement import (
    Finding,
    PlacedKidney,
    graft,
    native_kidneys,
    own_kidneys,
    random_finding,
    random_turn,
)

_BLADDER_MM = np.array([0, 0, -120])  # from the aortic bifurcation
_TRUNK_MM = np.array([0, 35, 0])  # its middle, from between the kidneys
_BOWEL_MM = np.array([0, 75, -85])  # from between the kidneys
_ANYWHERE = (decoys.collection, decoys.cysts, decoys.bowel, decoys.bowel, decoys.heart, decoys.mass)
_IN_PELVIS = (
    decoys.uterus,
    decoys.uterus,
    decoys.mass,
    decoys.collection,
    decoys.cysts,
    decoys.bowel,
)


@dataclass(frozen=True)
class Patient:
    scan: Scan
    kidneys: list[PlacedKidney]  # the one of most interest first
    body: Body | None = None  # without one, the scan is shown as it is
    as_scanned: bool = False  # and its kidneys too
    t2_weighted: bool = False
    enhances: bool = True
    excretory: bool = False  # seen late in a urogram: fat suppressed, and a full dose
    beside: tuple[tuple[decoys.Decoy, Array, float], ...] = ()  # each with its centre and radius

    @property
    def pelvis(self) -> Array | None:
        if self.body is None or not len(self.body.graft_sites):
            return None
        return np.asarray(self.body.bifurcation + _BLADDER_MM)


@dataclass(frozen=True)
class View:
    """Layers of pixels, centred on a point of the patient."""

    centre: Array
    axes: Array  # the directions of the layers' normal, the rows and the columns
    layers_mm: Array  # evenly spaced
    size: tuple[int, int]
    pixel_mm: float


def random_patient(anatomy: Anatomy, rng: np.random.Generator) -> Patient:
    body, source = anatomy.bodies[rng.integers(len(anatomy.bodies))], rng.random()
    if source < 0.15:
        scan = anatomy.mr_scans[rng.integers(len(anatomy.mr_scans))]
        return _real_patient(Patient(scan, [], t2_weighted=scan.t2_weighted), anatomy, rng)
    grafted = len(body.graft_sites) > 0 and rng.random() < 0.33
    if source < 0.28 and body.has_ct:
        patient = _real_patient(Patient(body.scan, [], enhances=False), anatomy, rng)
    else:
        finding = Finding.ATROPHIC if grafted and rng.random() < 0.6 else random_finding(rng)
        kidneys = native_kidneys(body.scan, anatomy, finding, rng)
        kidneys = kidneys[: 1 if rng.random() < 0.08 and finding != Finding.HORSESHOE else 2]
        patient = Patient(body.scan, kidneys, body, t2_weighted=rng.random() < 0.24)
    if grafted:
        patient = replace(patient, kidneys=[graft(body, anatomy, rng), *patient.kidneys])
    return patient


def random_axes(rng: np.random.Generator, plane: Array | None = None) -> Array:
    """A slightly oblique plane, sometimes turned in itself, and mirrored half of the time."""
    if plane is None:
        plane = rng.choice([CORONAL, AXIAL, SAGITTAL], p=[0.54, 0.3, 0.16])
    normal, down, across = plane @ random_turn(rng, rng.uniform(0, 11))
    angle = np.radians(rng.normal(0, 4) if rng.random() < 0.78 else rng.uniform(-55, 55))
    cos, sin = np.cos(angle), np.sin(angle)
    mirror = rng.choice([-1, 1])
    return np.array([normal, cos * down + sin * across, (cos * across - sin * down) * mirror])


def random_target(
    patient: Patient, normal: Array, rng: np.random.Generator, *, elsewhere: bool = False
) -> Array:
    """Mostly in or near a kidney; otherwise in the pelvis or anywhere, to learn what is not one."""
    aim = rng.random() * (0.31 if elsewhere else 1)
    if aim < 0.12 and patient.pelvis is not None:
        return np.asarray(patient.pelvis + rng.normal((0, -10, 15), (15, 25, 25)))
    if aim < 0.21:
        return np.asarray(patient.scan.middle + rng.normal(_BOWEL_MM, (35, 20, 35)))
    if aim < 0.31:
        return np.asarray(rng.choice(patient.scan.landmarks))
    kidney = patient.kidneys[0 if rng.random() < 0.85 else -1]
    spread = float(np.std(kidney.scattered @ normal)) * (2 if rng.random() < 0.15 else 0.9)
    return np.asarray(kidney.centre + normal * rng.normal(0, spread))


def view_centre(
    patient: Patient, target: Array, axes: Array, side_mm: float, rng: np.random.Generator
) -> Array:
    """For a view that holds the target, and leans towards the middle of the body."""
    inward = (patient.scan.middle + _TRUNK_MM - target) * (1, 1, 0.3) @ axes[1:].T
    aside = inward * rng.uniform(0, 1) + rng.normal(0, 0.1 * side_mm, 2)
    return np.asarray(target + np.clip(aside, -0.3 * side_mm, 0.3 * side_mm) @ axes[1:])


def paint_scene(patient: Patient, view: View, moments: Array, rng: np.random.Generator) -> Canvas:
    """The view of the patient at these moments of a contrast passage."""
    if not patient.enhances:  # a CT: whatever is painted in is in the portal phase
        moments = np.full(len(moments), rng.uniform(0.3, 0.7))
    contrast = Contrast.random(rng, moments, t2_weighted=patient.t2_weighted)
    if not patient.enhances:
        shown = contrast.enhancement * rng.uniform(0.4, 1.2) / contrast.enhancement[1, 0]
        contrast = replace(contrast, fat=0.2, fluid=0.75, enhancement=shown)
    if patient.excretory:
        shown = contrast.enhancement * rng.uniform(2.5, 6) / contrast.enhancement[1].max()
        contrast = replace(contrast, fat=rng.uniform(0.15, 0.9), enhancement=shown)
    gap = float(np.ptp(view.layers_mm)) / max(len(view.layers_mm) - 1, 1) or 1.0
    spacing = np.array([gap, view.pixel_mm, view.pixel_mm])
    canvas = Canvas(_points(view, spacing, rng), spacing, contrast, rng)
    points = canvas.points
    for kidney in patient.kidneys:
        points = kidney.before_push(points)
    if patient.body is None:
        canvas.signal[1:] = patient.scan.image.at(points.T) / np.float32(patient.scan.muscle)
    else:
        paint_body(canvas, patient.body, points)
        _paint_decoys(canvas, patient, view)
    for kidney in reversed(patient.kidneys):
        on_scan = patient.as_scanned and any(
            kidney.centre is k.centre for k in patient.scan.kidneys
        )
        in_ct = on_scan and not patient.enhances  # it has all the enhancement that it will get
        paint_kidney(canvas, replace(kidney, function=0) if in_ct else kidney, on_scan=on_scan)
    if patient.body is None:
        scanned = patient.scan.image.contains(points.T)
        canvas.signal *= scanned
        canvas.objects = [replace(one, share=one.share * scanned) for one in canvas.objects]
    return canvas


def _real_patient(patient: Patient, anatomy: Anatomy, rng: np.random.Generator) -> Patient:
    """With the scan's own kidneys, or with sick ones large enough to hide them."""
    finding = random_finding(rng)
    if finding in (Finding.DILATED, Finding.POLYCYSTIC, Finding.MICROCYSTIC):
        kidneys = native_kidneys(patient.scan, anatomy, finding, rng, least=1.3)
        return replace(patient, kidneys=kidneys)
    return replace(
        patient, kidneys=own_kidneys(patient.scan)[:: rng.choice((1, -1))], as_scanned=True
    )


def _points(view: View, spacing: Array, rng: np.random.Generator) -> Array:
    """Points (3, layers, rows, columns), stretched and warped as another patient's would be."""
    size = (1, *view.size)
    offsets = (
        np.indices(view.size, np.float32) - (np.array(view.size, np.float32)[:, None, None] - 1) / 2
    )
    offsets *= view.pixel_mm * rng.uniform(0.92, 1.08, (2, 1, 1))
    warp_mm = rng.uniform(0, 3)
    for axis in range(2):
        offsets[axis] += warp_mm * smooth_noise(rng, size, tuple(60 / spacing))[0]
    in_plane = np.tensordot(view.axes[1:].T.astype(np.float32), offsets, 1)
    origins = view.centre[:, None] + view.axes[0][:, None] * view.layers_mm
    return np.asarray(in_plane[:, None] + origins.astype(np.float32)[:, :, None, None])


def _paint_decoys(canvas: Canvas, patient: Patient, view: View) -> None:
    rng = canvas.rng

    def paint(kinds: tuple[decoys.Decoy, ...], centre: Array, least: float, most: float) -> None:
        kind = kinds[rng.integers(len(kinds))]
        decoys.paint_decoy(canvas, kind, centre, log_uniform(rng, least, most))

    for decoy in patient.beside:
        decoys.paint_decoy(canvas, *decoy)
    if rng.random() < 0.3:
        paint((decoys.bowel,), patient.scan.middle + rng.normal(_BOWEL_MM, (40, 12, 30)), 35, 70)
    if patient.body and patient.pelvis is not None:
        if rng.random() < 0.5:
            decoys.paint_iliac_vessels(canvas, patient.body.bifurcation)
        for _ in range(rng.poisson(0.8)):
            paint(_IN_PELVIS, patient.pelvis + rng.normal((0, -25, 30), 16), 18, 58)
        if rng.random() < 0.6:
            paint((decoys.bladder,), patient.pelvis + rng.normal(0, (5, 12, 12)), 25, 62)
    for _ in range(rng.poisson(0.6)):
        paint(_ANYWHERE, canvas.points[:, rng.integers(canvas.points.shape[1])], 12, 50)
    if rng.random() < 0.22:  # pressed against a kidney
        kidney = patient.kidneys[0]
        edge = kidney.scattered - kidney.centre
        edge = edge[(edge @ (rng.normal(size=2) @ view.axes[1:])).argmax()]
        paint(_ANYWHERE[:4], kidney.centre + edge * (1 + 14 / np.linalg.norm(edge)), 12, 36)
    if rng.random() < 0.25:
        middle = patient.scan.middle[0]
        arm = middle + np.sign(view.centre[0] - middle) * rng.uniform(170, 230)
        decoys.paint_arm(canvas, np.array([arm, *view.centre[1:]]))
