"""Patients and views that the automatic network finds hardest."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from ..core.arrays import Array
from ..core.grid import AXIAL, CORONAL, SAGITTAL
from ..core.labels import TRANSPLANT
from ..network.preprocessing import PATCH
from .examples import random_layers
from .simulator import decoys
from .simulator.anatomy import Anatomy
from .simulator.contrast import log_uniform
from .simulator.placement import (
    Finding,
    graft,
    in_the_flank,
    native_kidneys,
    with_dead_pole,
)
from .simulator.scenes import Patient, View, random_axes, random_patient, random_target, view_centre

_SWOLLEN = (
    Finding.STRIATED,
    Finding.MICROCYSTIC,
    Finding.POLYCYSTIC,
    Finding.DILATED,
    Finding.TUMOUR,
)


def open_hilum(anatomy: Anatomy, rng: np.random.Generator) -> tuple[Patient, View]:
    """In an axial slice, such a graft and its pelvis lie as a liver and a right kidney do."""
    patient, _ = large_graft(anatomy, rng)
    kidney, *others = patient.kidneys
    if rng.random() < 0.2:
        kidney, *others = native_kidneys(patient.scan, anatomy, Finding.HEALTHY, rng)
        patient = replace(patient, beside=())
    elif rng.random() < 0.7:  # failed kidneys are often out of view, or too small to see
        others = []
    axes = random_axes(rng, AXIAL if rng.random() < 0.7 else CORONAL)
    opening = kidney.matrix @ kidney.form.outward
    medial = rng.normal((np.sign(patient.scan.middle - kidney.centre)[0], -0.15, 0), 0.35)
    facing = medial if kidney.label == TRANSPLANT and rng.random() < 0.75 else opening
    within = facing - axes[0] * (facing @ axes[0])
    turn = Rotation.align_vectors([within], [opening])[0].as_matrix()
    kidney = replace(kidney, matrix=turn @ kidney.matrix, gape_mm=rng.uniform(7, 17))
    excretory = not patient.t2_weighted and rng.random() < 0.7
    if patient.body and kidney.label == TRANSPLANT and rng.random() < 0.6:
        kidney = in_the_flank(kidney, patient.body, rng)
    patient = replace(patient, kidneys=[kidney, *others], excretory=excretory)
    target = kidney.to_patient(kidney.form.pelvis) + axes[0] * rng.normal(0, 4)
    view = _view(patient, target, axes, side_mm := log_uniform(rng, 140, 320), 0.1, rng)
    planned = target + rng.normal(0, 0.07 * side_mm, 2) @ axes[1:]  # on this kidney alone
    return patient, replace(view, centre=planned) if side_mm < 220 else view


def close_graft(anatomy: Anatomy, rng: np.random.Generator) -> tuple[Patient, View]:
    patient, _ = large_graft(anatomy, rng)
    return patient, _through(patient, log_uniform(rng, 110, 200), rng)


def dead_pole(anatomy: Anatomy, rng: np.random.Generator) -> tuple[Patient, View]:
    """What does not enhance is still kidney, and only the kidney's form says how far it goes."""
    patient = random_patient(anatomy, rng) if rng.random() < 0.7 else large_graft(anatomy, rng)[0]
    first, *others = patient.kidneys
    patient = replace(
        patient,
        kidneys=[with_dead_pole(first, rng), *others],
        t2_weighted=patient.t2_weighted and patient.body is None,
    )
    axes = random_axes(rng, CORONAL if rng.random() < 0.8 else SAGITTAL)
    target = first.centre + axes[0] * first.reach(axes[0]) * rng.normal(0, 0.45)
    return patient, _view(patient, target, axes, log_uniform(rng, 220, 330), 0.5, rng)


def empty_fossa(anatomy: Anatomy, rng: np.random.Generator) -> tuple[Patient, View]:
    """Where a kidney is gone, bowel takes its place."""
    body = anatomy.bodies[rng.integers(len(anatomy.bodies))]
    kept, gone = native_kidneys(body.scan, anatomy, _SWOLLEN[rng.integers(len(_SWOLLEN))], rng)
    beside = tuple(
        (kind, gone.centre + rng.normal((0, 25, 0), 20), rng.uniform(28, 55))
        for kind in (decoys.bowel, decoys.jejunum)
        if rng.random() < 0.7
    )
    patient = Patient(body.scan, [kept], body, t2_weighted=rng.random() < 0.3, beside=beside)
    axes = random_axes(rng, CORONAL if rng.random() < 0.5 else AXIAL)
    target = (kept.centre + gone.centre) / 2 + rng.normal((0, 10, 0), 10)
    return patient, _view(patient, target, axes, log_uniform(rng, 250, 380), 0.15, rng)


def large_graft(anatomy: Anatomy, rng: np.random.Generator) -> tuple[Patient, View]:
    """A graft grows, and may lie across the pelvis. Seen from close by, it resembles a liver."""
    bodies = [body for body in anatomy.bodies if len(body.graft_sites)]
    body = bodies[rng.integers(len(bodies))]
    kidney = graft(body, anatomy, rng)
    tipped = Rotation.from_euler("x", rng.uniform(-100, 100), degrees=True).as_matrix()
    kidney = replace(
        kidney,
        matrix=tipped @ kidney.matrix * rng.uniform(0.95, 1.25),
        finding=Finding.INFARCTS if rng.random() < 0.12 else kidney.finding,
    )
    patient = Patient(
        body.scan,
        [kidney, *native_kidneys(body.scan, anatomy, Finding.ATROPHIC, rng)],
        body,
        t2_weighted=rng.random() < 0.12,
        beside=((decoys.jejunum, kidney.centre + rng.normal((0, 10, 40), 35), 40),),
    )
    return patient, _through(patient, log_uniform(rng, 140, 330), rng)


def swollen_kidney(anatomy: Anatomy, rng: np.random.Generator) -> tuple[Patient, View]:
    """With the whole trunk in view, as such kidneys are scanned."""
    body = anatomy.bodies[rng.integers(len(anatomy.bodies))]
    kidneys = native_kidneys(body.scan, anatomy, _SWOLLEN[rng.integers(len(_SWOLLEN))], rng)
    patient = Patient(body.scan, kidneys, body, t2_weighted=rng.random() < 0.4)
    return patient, _through(patient, log_uniform(rng, 250, 400), rng)


def end_of_a_kidney(anatomy: Anatomy, rng: np.random.Generator) -> tuple[Patient, View]:
    """A slice of a volume that grazes a kidney or just misses it, with bowel in its place."""
    patient = random_patient(anatomy, rng)
    kidney, axes = patient.kidneys[0], random_axes(rng, CORONAL if rng.random() < 0.7 else None)
    way = axes[0] * (np.sign(axes[0, 1]) if rng.random() < 0.75 else rng.choice((-1, 1)))
    end = kidney.centre + way * kidney.reach(way)
    loops = decoys.jejunum, end + rng.normal(20 * way, 12), rng.uniform(25, 55)
    patient = replace(patient, beside=(loops,) * int(rng.random() < 0.7))
    target = end + way * rng.uniform(-14, 26)
    return patient, _view(patient, target, axes, log_uniform(rng, 240, 320), 0.7, rng)


def lookalike(anatomy: Anatomy, rng: np.random.Generator) -> tuple[Patient, View]:
    """Away from the kidneys, where there is only muscle, bowel, bladder or a mass."""
    patient, axes = random_patient(anatomy, rng), random_axes(rng)
    natives = [kidney for kidney in patient.kidneys if kidney.label != TRANSPLANT]
    target = random_target(patient, axes[0], rng, elsewhere=True)
    if patient.pelvis is not None and rng.random() < 0.5:
        target = patient.pelvis + rng.normal((0, -10, 45), (25, 30, 35))
    kinds = (decoys.muscle, decoys.muscle, decoys.jejunum, decoys.mass)
    beside = tuple(
        (kinds[kind], target + rng.normal(0, 55, 2) @ axes[1:], rng.uniform(22, 70))
        for kind in rng.integers(len(kinds), size=2)
    )
    patient = replace(patient, kidneys=natives, beside=beside)
    return patient, _view(patient, target, axes, log_uniform(rng, 200, 340), 0.3, rng)


def _through(patient: Patient, side_mm: float, rng: np.random.Generator) -> View:
    """Near the middle of the first kidney."""
    kidney = patient.kidneys[0]
    axes = random_axes(rng, rng.choice([CORONAL, AXIAL, SAGITTAL], p=[0.4, 0.47, 0.13]))
    target = kidney.centre + axes[0] * kidney.reach(axes[0]) * rng.normal(0, 0.27)
    return _view(patient, target, axes, side_mm, 0.15, rng)


def _view(
    patient: Patient,
    target: Array,
    axes: Array,
    side_mm: float,
    share_in_volumes: float,
    rng: np.random.Generator,
) -> View:
    centre = view_centre(patient, target, axes, side_mm, rng)
    layers_mm = random_layers(rng, in_volume=rng.random() < share_in_volumes)
    return View(centre, axes, layers_mm, (PATCH, PATCH), side_mm / PATCH)
