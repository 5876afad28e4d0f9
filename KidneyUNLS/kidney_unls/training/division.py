"""Fits the weights that tell two touching kidneys from one, on simulated series."""

from __future__ import annotations

from dataclasses import replace
from itertools import permutations

import numpy as np
from tqdm import trange

from ..core.arrays import Array, Mask, dice
from ..core.grid import AXIAL, CORONAL, WorkingGrid
from ..core.labels import NAMES
from ..core.parallel import one_blas_thread
from ..core.progress import silent
from ..core.series import Series
from ..detection.candidates import regions
from ..detection.division import Cut, possible_cuts
from ..detection.maps import infer_key_frames
from ..network.images import preprocess
from ..network.model import Model
from .classifier import LEAST_DICE, Choice, fit_choices, numbered_series
from .simulator.anatomy import Anatomy
from .simulator.contrast import ARRIVAL
from .simulator.placement import Finding, graft, native_kidneys, random_finding
from .simulator.scenes import Patient, View, random_axes
from .simulator.series import scan_series

_TOUCHING_EVERY = 3  # series, one is made to hold two kidneys that touch
_MISLED_EVERY = 24  # series, one has its opinions replaced by wrong ones


def fit_division(
    model: Model, anatomy: Anatomy, seed: int, series: int
) -> dict[str, dict[str, float]]:
    numbers = trange(series, desc="Cuts", disable=None)
    choices = [one for n in numbers for one in judge_cuts(model, anatomy, seed, n)]
    return {"division": fit_choices(choices)}


def series_to_divide(anatomy: Anatomy, seed: int, number: int) -> tuple[Series, Array]:
    """Such kidneys are too rare among the classifier's other series to fit anything on."""
    if number % _TOUCHING_EVERY != 2:
        return numbered_series(anatomy, seed, number)
    rng = np.random.default_rng([seed, 6, number])
    patient, centre, plane = (horseshoe if rng.random() < 0.5 else touching_graft)(anatomy, rng)
    slices = int(rng.integers(12, 24)) if rng.random() < 0.25 else 1
    layers_mm = (np.arange(slices + 1) - slices / 2) * rng.uniform(4, 7)
    view = View(centre, random_axes(rng, plane), layers_mm, (128, 128), rng.uniform(2.2, 3))
    return scan_series(patient, view, rng.uniform(ARRIVAL, 1, 1), rng)


def horseshoe(anatomy: Anatomy, rng: np.random.Generator) -> tuple[Patient, Array, Array]:
    """The patient, and a point and a plane through the isthmus."""
    body = anatomy.bodies[rng.integers(len(anatomy.bodies))]
    kidneys = native_kidneys(body.scan, anatomy, Finding.HORSESHOE, rng)
    points = kidneys[0].scattered
    isthmus = points[np.argsort(np.abs(points[:, 0] - body.scan.middle[0]))[:30]].mean(axis=0)
    plane = CORONAL if rng.random() < 0.6 else AXIAL
    return Patient(body.scan, kidneys, body), isthmus + rng.normal((0, -8, 10), 6), plane


def touching_graft(anatomy: Anatomy, rng: np.random.Generator) -> tuple[Patient, Array, Array]:
    """The patient, and a point and a plane through where the two meet."""
    bodies = [body for body in anatomy.bodies if len(body.graft_sites)]
    body = bodies[rng.integers(len(bodies))]
    kidney = graft(body, anatomy, rng)
    natives = native_kidneys(body.scan, anatomy, random_finding(rng), rng)
    near, far = sorted(natives, key=lambda one: abs(one.centre[0] - kidney.centre[0]))
    way = (kidney.centre - near.centre) * (1, 0.3, 1)
    way /= np.linalg.norm(way)
    meeting = kidney.centre - way * (kidney.reach(-way) - rng.uniform(5, 20))
    near = replace(near, centre=meeting - way * near.reach(way))
    return Patient(body.scan, [kidney, near, far], body), meeting + rng.normal(0, 5, 3), CORONAL


@one_blas_thread()
def judge_cuts(model: Model, anatomy: Anatomy, seed: int, number: int) -> list[Choice]:
    """A cut is right if each of its halves is a kidney; otherwise the region is best left whole."""
    series, truth = series_to_divide(anatomy, seed, number)
    images = preprocess(series)
    grid, key_frames = images.grid, infer_key_frames(model, images, silent)
    middle = truth[len(truth) // 2]
    kidneys = [grid.shrink(middle == label) > 0.5 for label in NAMES]
    choices: list[Choice] = []
    for region, own in regions(key_frames, grid):
        cuts = own if number % _MISLED_EVERY else _misled(region, grid)
        fits = [
            _worse_dice([region & half for half in cut.territories(grid)], kidneys) for cut in cuts
        ]
        choices.append(([{}, *(cut.terms for cut in cuts)], int(np.argmax([LEAST_DICE, *fits]))))
    return choices


def _misled(region: Mask, grid: WorkingGrid) -> list[Cut]:
    """As if the network were sure that the lower half is a graft. It errs more on real images."""
    rows = np.nonzero(region)[1]
    return possible_cuts(region, (rows > rows.mean()) * 1.0, np.full(len(rows), 0.5), grid)


def _worse_dice(halves: list[Mask], kidneys: list[Mask]) -> float:
    """When each half is paired with a kidney of its own."""
    return max(min(map(dice, halves, pair)) for pair in permutations(kidneys, 2))
