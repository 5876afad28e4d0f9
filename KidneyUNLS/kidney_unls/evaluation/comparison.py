"""Scores models and methods on labelled cases, in the form of the paper's Tables 2 to 5."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..core.methods import METHODS
from ..core.progress import Progress, silent
from ..core.segmentation import Settings
from ..network.model import load_model
from ..pipeline import segment
from .baselines import BASELINES, largest_parts
from .cases import read_case
from .scoring import Score, as_cells, score_frames, summarise

DEFAULT_METHODS = ("network", "largest", "paper", "unls")


def compare_methods(
    cases: Sequence[Path],
    models: Sequence[Path | None],
    methods: Sequence[str] | None = None,
    pre_contrast: int = 5,
    progress: Progress = silent,
) -> list[dict[str, Any]]:
    """A row for each model and method, pooled over all kidneys and labelled frames."""
    names = [load_model(folder).name for folder in models]
    scores: dict[tuple[int, str], list[Score]] = defaultdict(list)
    for done, case in enumerate(cases):
        series, reference = read_case(case)
        for number, folder in enumerate(models):
            network = None
            for method in methods or DEFAULT_METHODS:
                progress(f"Scoring {method}", (done + number / len(models)) / len(cases))
                own = method if method in METHODS else "network"
                if own != "network" or network is None:
                    labels = segment(
                        series, Settings(method=own, model=str(folder) if folder else None)
                    ).labels
                if own == "network":
                    labels = network = labels if network is None else network
                if own != method:
                    labels = largest_parts(labels)
                if method in BASELINES:
                    labels = BASELINES[method](series, labels, reference.pixels)
                scores[number, method] += score_frames(labels, reference.pixels, series.spacing)
    return [
        {
            "model": names[number],
            "method": method,
            **summarise(found),
            "pre_contrast": summarise([score for score in found if score.frame < pre_contrast]),
        }
        for (number, method), found in scores.items()
    ]


def as_table(rows: list[dict[str, Any]]) -> list[list[str]]:
    header = [
        "Model",
        "Method",
        "Dice",
        "IoU",
        "HD95 (mm)",
        "Pre-contrast Dice",
        "IoU",
        "HD95 (mm)",
    ]
    return [
        header,
        *(
            [row["model"], row["method"], *as_cells(row), *as_cells(row["pre_contrast"])]
            for row in rows
        ),
    ]
