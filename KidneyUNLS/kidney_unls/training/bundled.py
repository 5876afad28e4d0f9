"""How the bundled model is made: its two networks, its priors and its classifier."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

import keras

from ..network.model import NETWORK, PROMPTED, Model
from ..prior.population import ShapePrior
from .classifier import fit_selection
from .division import fit_division
from .examples import automatic_examples
from .fit import HISTORY, ConvolutionMuon, Plan, blend, fit, rise_and_fall, save_weights
from .mixtures import HARD_CASES, LOST_TISSUE, OPEN_HILA
from .networks import Design, freeze_normalisation
from .prompts import prompted_examples
from .quantisation import quantise
from .simulator.anatomy import Anatomy
from .stream import Draw, simulate_batch, simulated_batches

TRAINED = "trained.weights.h5"  # in a course's folder, once it is over
_LAST_AUTOMATIC = "open-hila"  # the course whose network is bundled
_EPOCHS = 40
_CHECKED_PATIENTS = 96  # whole batches of 32, whether each gives two examples or three
_CALIBRATION_PATIENTS = 16  # with more, one rare image would widen a range for all
_PRIOR_SHAPES = 30  # as in the paper


@dataclass(frozen=True, kw_only=True)
class Course:
    design: Design
    draw: Draw
    steps: int
    batch: int = 64
    patients: int  # newly simulated at each step
    rate: float = 2e-3
    after: str | None = None  # the course whose network it goes on with
    kept: float = 0.0  # the share of those weights that it keeps in the end


_AUTOMATIC = Design(filters=(16, 32, 96, 128, 192), inputs=5, opinions=2)
COURSES = {
    "automatic": Course(design=_AUTOMATIC, draw=automatic_examples, steps=26_000, patients=7),
    "hard-cases": Course(
        design=_AUTOMATIC,
        draw=HARD_CASES.examples,
        steps=1000,
        batch=32,
        patients=18,
        rate=2.5e-4,
        after="automatic",
    ),
    "lost-tissue": Course(
        design=_AUTOMATIC,
        draw=LOST_TISSUE.examples,
        steps=800,
        batch=32,
        patients=18,
        rate=2e-4,
        after="hard-cases",
    ),
    "open-hila": Course(
        design=_AUTOMATIC,
        draw=OPEN_HILA.examples,
        steps=1700,
        batch=32,
        patients=16,
        rate=2e-4,
        after="lost-tissue",
        kept=0.5,
    ),
    "prompted": Course(
        design=Design(filters=(16, 32, 64, 96, 128), inputs=5, opinions=1),
        draw=prompted_examples,
        steps=17_000,
        patients=4,
    ),
}


def train(
    course: Course, training: Anatomy, held_out: Anatomy, work: Path, *, seed: int, workers: int
) -> None:
    """Take the course, from its checkpoint in `work` if it has one, and leave the weights there."""
    with simulated_batches(
        course.draw,
        training,
        size=course.batch,
        patients=course.patients,
        seed=seed,
        workers=workers,
    ) as batch_for_step:
        keras.utils.set_random_seed(seed)
        on_gpu = any(name.startswith("gpu") for name in keras.distribution.list_devices())
        network = course.design.build(precision="mixed_bfloat16" if on_gpu else "float32")
        if course.after:
            network.load_weights(work.with_name(course.after) / TRAINED)
            freeze_normalisation(network)
        plan = Plan(
            optimizer=ConvolutionMuon(
                weight_decay=0.05, adam_weight_decay=0.0, global_clipnorm=2.0
            ),
            rate=rise_and_fall(course.rate, course.steps),
            with_dice=True,
            steps=course.steps,
            epoch_steps=max(course.steps // _EPOCHS, 100),
        )
        check = simulate_batch(
            course.draw, held_out, min(_CHECKED_PATIENTS, course.steps), [seed, 2]
        )
        start = network.get_weights()
        fit(network, plan, batch_for_step, check, work)
    blend(network, start, course.kept)
    save_weights(network, work / TRAINED)


def write_model(
    folder: Path,
    courses: dict[str, Course],
    work: Path,
    training: Anatomy,
    held_out: Anatomy,
    *,
    name: str,
    series: int,
    seed: int,
) -> None:
    """Export the networks that were trained in `work`, and fit the rest."""
    from . import export  # only this needs TensorFlow

    files = {_LAST_AUTOMATIC: NETWORK, "prompted": PROMPTED}
    networks = {kind: courses[kind].design.build() for kind in files}
    for kind, network in networks.items():
        network.load_weights(work / kind / TRAINED)
    design = courses[_LAST_AUTOMATIC].design
    folder.mkdir(parents=True, exist_ok=True)
    export.write_network(folder, design, networks[_LAST_AUTOMATIC])
    export.export_onnx(networks["prompted"], folder / PROMPTED)
    for kind, file in files.items():
        images, _ = simulate_batch(courses[kind].draw, training, _CALIBRATION_PATIENTS, [seed, 5])
        quantise(folder / file, images)

    solids = [form.depth > 0 for form in training.shapes[:_PRIOR_SHAPES]]
    sections = [solid[:, solid.sum(axis=(0, 2)).argmax()] for solid in solids]  # largest coronal
    export.write_priors(folder, {2: ShapePrior.build(sections), 3: ShapePrior.build(solids)})
    history = {kind: json.loads((work / kind / HISTORY).read_bytes()) for kind in courses}
    facts = {"name": name, "seed": seed, "history": history}
    export.write_manifest(folder, design, facts)

    # On anatomy that it has seen, the network is surer than it will be in use.
    classifier: dict[str, dict[str, float]] = {}
    for fit_part in (fit_division, fit_selection):  # the first decides what the second is shown
        classifier |= fit_part(Model(folder), held_out, seed, series)
        export.write_classifier(folder, classifier)
        export.write_manifest(folder, design, facts)
