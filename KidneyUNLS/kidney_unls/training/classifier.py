"""Fits the candidate classifier, on what the pipeline finds in simulated series."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize
from tqdm import trange

from ..core.arrays import Array, dice
from ..core.grid import CORONAL
from ..core.parallel import one_blas_thread
from ..core.segmentation import Settings
from ..core.series import Series
from ..detection.assignment import Labelling, labellings, terms
from ..detection.features import Features, measure_features
from ..network.images import preprocess
from ..network.model import Model
from ..pipeline import learn_candidates
from . import hard_cases as hard
from .examples import random_layers, random_moments
from .simulator.anatomy import Anatomy
from .simulator.contrast import ARRIVAL, log_uniform
from .simulator.placement import own_kidneys
from .simulator.scenes import Patient, View, random_axes, random_patient, random_target, view_centre
from .simulator.series import scan_series

SERIES = 3000
_TRUNK_EVERY = 9  # of them is a volume of the whole trunk
_HARD_EVERY = 3  # of them is a hard case, as the network has been taught
_BAND_EVERY = 10  # of them has a band without signal
_HARD = hard.open_hilum, hard.large_graft, hard.swollen_kidney, hard.empty_fossa, hard.lookalike
_WHOLE_TRUNK_MM = 280.0  # a narrower view is centred on one kidney
LEAST_DICE, _POOR_DICE = 0.5, 0.8  # for an outline to be of use at all, and to be good
_RIDGE = 1.0  # a Gaussian prior on the weights, which keeps rare features from deciding

Choice = tuple[Sequence[Mapping[str, float]], int]  # each answer's terms, and which answer is right


@dataclass(frozen=True)
class Judged:
    """The candidates of one series, and the truth about them."""

    candidates: list[Features]
    labels: Labelling
    dice: list[float]


def random_series(anatomy: Anatomy, rng: np.random.Generator) -> tuple[Series, Array]:
    """Mostly one image, since those are hardest; otherwise a slice or a slab over time."""
    patient, axes, kind = random_patient(anatomy, rng), random_axes(rng), rng.random()
    slices = int(rng.integers(8, 24)) if kind < 0.16 else 1
    frames = 6 if kind < 0.1 or kind > 0.78 else 1
    moments = np.sort(rng.uniform(0, 1, frames)) if frames > 1 else rng.uniform(ARRIVAL / 2, 1, 1)
    side_mm = log_uniform(
        rng, *((_WHOLE_TRUNK_MM, 400) if rng.random() < 0.75 else (140, _WHOLE_TRUNK_MM))
    )
    centre = _planned_centre(patient, axes, side_mm, rng)
    layers_mm = (np.arange(slices + 1) - slices / 2) * rng.uniform(3, 7)
    view = View(centre, axes, layers_mm, (int(rng.integers(80, 129)), 128), side_mm / 128)
    size = rng.uniform(0.4, 0.8) if rng.random() < 0.15 else 1.0
    return scan_series(patient, view, moments, rng, size=size)


def whole_trunk(anatomy: Anatomy, rng: np.random.Generator) -> tuple[Series, Array]:
    """A volume from front to back. Hips, skin and bowel give it many more candidates than a slab."""
    if rng.random() < 0.5:  # no other real images are so deep
        scan = anatomy.bodies[rng.integers(len(anatomy.bodies))].scan
        patient = Patient(scan, own_kidneys(scan), as_scanned=True, enhances=False)
    else:
        patient = random_patient(anatomy, rng)
    centre = patient.scan.middle + rng.uniform((-20, 25, -280), (20, 50, -40))
    layers_mm = np.linspace(-1, 1, 41) * rng.uniform(70, 115)
    view = View(centre, random_axes(rng, CORONAL), layers_mm, (112, 128), rng.uniform(2.3, 3))
    return scan_series(patient, view, rng.uniform(ARRIVAL, 1, 1), rng)


def numbered_series(anatomy: Anatomy, seed: int, number: int) -> tuple[Series, Array]:
    """One of the series that the classifier is fitted on."""
    rng = np.random.default_rng([seed, 4, number])
    if number % _TRUNK_EVERY == 1:
        return whole_trunk(anatomy, rng)
    if number % _HARD_EVERY:
        return random_series(anatomy, rng)
    patient, view = _HARD[rng.integers(len(_HARD))](anatomy, rng)
    one_slice = replace(view, layers_mm=random_layers(rng, in_volume=False))
    return scan_series(patient, one_slice, random_moments(rng, patient.excretory)[:1], rng)


def series_to_judge(anatomy: Anatomy, seed: int, number: int) -> tuple[Series, Array]:
    """Some lose part of a kidney, as under a saturation band, so that such outlines are doubted."""
    series, truth = numbered_series(anatomy, seed, number)
    if number % _BAND_EVERY or not truth.any():
        return series, truth
    rng = np.random.default_rng([seed, 7, number])
    rows = np.arange(truth.shape[2]) - rng.choice(np.nonzero(truth)[2])
    kept = np.abs(rows) * series.spacing[1] > rng.uniform(10, 35)
    return replace(series, pixels=series.pixels * kept[:, None]), truth


def _planned_centre(
    patient: Patient, axes: Array, side_mm: float, rng: np.random.Generator
) -> Array:
    """A view is planned to hold the kidneys, or else is of some other part of the body."""
    if rng.random() < 0.45:
        return view_centre(
            patient, random_target(patient, axes[0], rng, elsewhere=True), axes, side_mm, rng
        )
    kidney = patient.kidneys[0]
    centre = (
        kidney.centre
        + rng.normal(0, 0.6 * np.std((kidney.scattered - kidney.centre) @ axes.T, axis=0)) @ axes
    )
    if side_mm > _WHOLE_TRUNK_MM:
        centre += (patient.scan.middle - kidney.centre)[0] * axes[2, 0] * axes[2]
    return np.asarray(centre)


@one_blas_thread()
def judge(series: Series, truth: Array, model: Model) -> Judged:
    """A candidate is a kidney if it outlines most of one, and no other candidate does so better."""
    images = preprocess(series)
    learnt = learn_candidates(images, model, Settings().beta)
    overlaps = np.zeros((len(learnt), 4))
    for row, one in zip(overlaps, learnt, strict=True):
        found = np.zeros(images.grid.shape, bool)
        found[one.candidate.box] = one.template > 0.5
        for label in np.unique(truth[truth > 0]):
            true = images.grid.shrink(truth[one.candidate.reference] == label) > 0.5
            row[label] = dice(found, true)
    best = overlaps * (overlaps == overlaps.max(axis=0, initial=LEAST_DICE))
    features = [measure_features(one, images, model) for one in learnt]
    return Judged(features, tuple(best.argmax(axis=1).tolist()), best.max(axis=1).tolist())


def fit_selection(
    model: Model, anatomy: Anatomy, seed: int, series: int
) -> dict[str, dict[str, float]]:
    assignments: list[Choice] = []
    outlines: list[Choice] = []
    for number in trange(series, desc="Candidates", disable=None):
        case = judge(*series_to_judge(anatomy, seed, number), model)
        ways = labellings(len(case.candidates))
        assignments.append(([terms(case.candidates, way) for way in ways], ways.index(case.labels)))
        for one, label, overlap in zip(case.candidates, case.labels, case.dice, strict=True):
            if label:
                outlines.append(([{}, one.kidney], int(overlap < _POOR_DICE)))
    return {"assignment": fit_choices(assignments), "poor outline": fit_choices(outlines)}


def fit_choices(choices: Sequence[Choice]) -> dict[str, float]:
    """The weights under whose softmax the right answers are likeliest: a conditional logit."""
    answers = [answer for options, _ in choices for answer in options]
    names = sorted({name for answer in answers for name in answer})
    values = np.array([[answer.get(name, 0.0) for name in names] for answer in answers])
    counts = [len(options) for options, _ in choices]
    starts = np.cumsum([0, *counts[:-1]])
    right = values[starts + [index for _, index in choices]].sum(axis=0)

    def loss(weights: Array) -> tuple[float, Array]:
        scores = values @ weights
        totals = np.logaddexp.reduceat(scores, starts)
        expected = np.exp(scores - totals.repeat(counts)) @ values
        penalty = _RIDGE * weights @ weights / 2
        return totals.sum() - right @ weights + penalty, expected - right + _RIDGE * weights

    weights = optimize.minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x
    return dict(zip(names, weights.round(4).tolist(), strict=True))
