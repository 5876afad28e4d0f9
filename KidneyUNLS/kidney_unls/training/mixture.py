"""How often the automatic network is shown each kind of patient."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from . import hard_cases as hard
from .examples import Example, any_scene, examples_of
from .simulator.anatomy import Anatomy

SHARES = {
    any_scene: 0.41,
    hard.swollen_kidney: 0.14,
    hard.open_hilum: 0.1,
    hard.lookalike: 0.07,
    hard.large_graft: 0.06,
    hard.end_of_a_kidney: 0.06,
    hard.close_up: 0.05,
    hard.dead_pole: 0.045,
    hard.empty_fossa: 0.035,
    hard.blocked_child: 0.03,
}


def automatic_examples(anatomy: Anatomy, rng: np.random.Generator) -> list[Example]:
    scene = list(SHARES)[rng.choice(len(SHARES), p=list(SHARES.values()))]
    patient, view = scene(anatomy, rng)
    patient = replace(patient, strain=max(rng.uniform(-0.2, 1.1), 0), muscular=rng.random() < 0.35)
    return examples_of(patient, view, rng)
