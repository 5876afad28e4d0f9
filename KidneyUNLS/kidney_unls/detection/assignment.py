"""Gives all candidates their labels at once: right, left, transplant or none.

Each way of labelling them has a score that is linear in their features and in how the labelled
ones lie to each other. Its probability is the softmax of those scores.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations, product

import numpy as np

from ..core.arrays import Array
from ..core.labels import LEFT, NAMES, RIGHT, TRANSPLANT
from .features import Features
from .odds import score

Labelling = tuple[int, ...]  # a label for each candidate; 0 for none


def labellings(count: int) -> list[Labelling]:
    """Every way to label so many candidates, using no label twice."""
    ways = product((0, *NAMES), repeat=count)
    return [way for way in ways if all(way.count(label) < 2 for label in NAMES)]


def terms(candidates: Sequence[Features], labelling: Labelling) -> Counter[str]:
    """What the classifier's weights multiply, by their names."""
    total: Counter[str] = Counter()

    def add(group: str, values: Mapping[str, float], sign: int = 1) -> None:
        total.update({f"{group}: {name}": sign * value for name, value in values.items()})

    kept = {label: one for label, one in zip(labelling, candidates, strict=True) if label}
    for label, one in kept.items():
        add("kidney", one.kidney)
        if label == TRANSPLANT:
            add("graft", one.graft)
        else:
            add("right", one.right, 1 if label == RIGHT else -1)
    for first, second in combinations(sorted(kept), 2):
        rightward, _, above = np.tanh((kept[first].centre - kept[second].centre) / 2)
        if (first, second) == (RIGHT, LEFT):
            add("pair", {"constant": 1, "apart": rightward, "uneven": abs(above)})
        else:
            add("native beside a graft", {"constant": 1, "above it": above})
    return total


def assign(
    candidates: Sequence[Features], weights: Mapping[str, float], kidneys: str
) -> tuple[Labelling, Array]:
    """The likeliest labelling, and each candidate's probabilities (candidates, 4) by label.

    What the patient is known to have, `kidneys`, decides between labels. It does not make a
    candidate more or less of a kidney.
    """
    ways = labellings(len(candidates))
    scores = np.array([score(weights, terms(candidates, way)) for way in ways])
    likelihood = np.exp(scores - scores.max()) + 1e-300
    table = np.array(ways, int).reshape(len(ways), len(candidates))
    grafted = (table == TRANSPLANT).any(axis=1)
    allowed = {"native": ~grafted, "transplant": grafted | ~table.any(axis=1)}.get(kidneys, True)

    chosen = (table > 0) @ 2 ** np.arange(len(candidates))  # which candidates a labelling keeps
    among = np.bincount(chosen, likelihood * allowed)[chosen] + 1e-300
    probability = likelihood * allowed / among * np.bincount(chosen, likelihood)[chosen]
    probability /= probability.sum()
    # First which candidates are kidneys, then their labels: not knowing a side is no doubt of that.
    best = (probability * (chosen == np.bincount(chosen, probability).argmax())).argmax()
    return ways[best], np.tensordot(probability, table[..., None] == np.arange(4), 1)
