"""How often each course of the automatic network shows each kind of patient."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from . import hard_cases as hard
from .examples import Example, any_scene, examples_of
from .simulator.anatomy import Anatomy
from .simulator.scenes import Patient, View

Scene = Callable[[Anatomy, np.random.Generator], tuple[Patient, View]]


@dataclass(frozen=True, eq=False)
class Mixture:
    """One of several scenes, by their shares."""

    shares: Mapping[Scene, float]

    def __call__(self, anatomy: Anatomy, rng: np.random.Generator) -> tuple[Patient, View]:
        scene = list(self.shares)[rng.choice(len(self.shares), p=list(self.shares.values()))]
        return scene(anatomy, rng)

    def examples(self, anatomy: Anatomy, rng: np.random.Generator) -> list[Example]:
        return examples_of(*self(anatomy, rng), rng)


# Each holds ordinary patients too, or the network would forget those.
HARD_CASES = Mixture(
    {
        any_scene: 0.27,
        hard.large_graft: 0.17,
        hard.swollen_kidney: 0.23,
        hard.end_of_a_kidney: 0.17,
        hard.lookalike: 0.16,
    }
)
LOST_TISSUE = Mixture(
    {
        hard.dead_pole: 0.21,
        hard.empty_fossa: 0.12,
        hard.close_graft: 0.1,
        HARD_CASES: 0.37,
        any_scene: 0.2,
    }
)
OPEN_HILA = Mixture(
    {
        hard.open_hilum: 0.22,
        hard.dead_pole: 0.1,
        hard.empty_fossa: 0.09,
        HARD_CASES: 0.37,
        any_scene: 0.22,
    }
)
