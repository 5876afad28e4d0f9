"""Trains on a site's own cases: `kidney-unls train`."""

from __future__ import annotations

import hashlib
import shutil
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np
from scipy import ndimage

from .. import __version__
from ..core.arrays import Mask, bounding_box
from ..core.errors import KidneyUNLSError, reading
from ..core.grid import WorkingGrid
from ..core.labels import NAMES, NOT_LABELLED, RESEARCH_ONLY
from ..core.series import Series
from ..evaluation.cases import REFERENCE, read_case
from ..evaluation.comparison import compare_methods
from ..io.staging import check_writable, staged
from ..network import model
from ..prior.population import ShapePrior
from ..report.chart import Line, plot
from . import export
from .fit import History, Plan, blend, cut_on_plateau, fit, rise_and_fall
from .networks import PAPER_WIDTH, Design, freeze_normalisation, paper_filters
from .slices import PAPER_VARIANTS, Slice, ct_slices, draw_batch, labelled_slices

_CARD, _CURVES = "MODEL_CARD.md", "loss.svg"
_FILES = [
    model.NETWORK,
    model.WEIGHTS,
    model.PRIOR,
    model.CLASSIFIER,
    _CARD,
    _CURVES,
    model.MANIFEST,
]
_BATCH = 8
_FINE_TUNING_EPOCH_STEPS = 30
_KEPT_OF_BUNDLED = 0.6  # averaging the tuned weights with the old keeps what the old ones knew


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The defaults fine-tune the bundled model."""

    from_scratch: bool = False
    architecture: str = "bcd_unet"
    width: int = 0  # the bundled model's
    epochs: int = 10
    loss: str = "dice-bce"
    rate: float = 5e-5
    dropout: float = 0.0
    rebuild_prior: bool = False
    seed: int = 0

    @classmethod
    def named(cls, name: str, **changes: Any) -> Recipe:
        recipe = cls()
        if name == "paper":
            recipe = cls(
                from_scratch=True, width=PAPER_WIDTH, epochs=200, loss="bce", rate=1e-4, dropout=0.5
            )
        elif {"architecture", "width"} & set(changes):
            raise KidneyUNLSError(
                "Fine-tuning keeps the bundled network's shape. Use --recipe paper to change it."
            )
        recipe = replace(recipe, **changes)
        if (
            recipe.epochs < 1
            or not 0 < recipe.rate < 1
            or not 0 <= recipe.dropout < 1
            or recipe.seed < 0
        ):
            raise KidneyUNLSError(
                "Epochs start at 1, the seed at 0; the rate and the dropout lie between 0 and 1."
            )
        if recipe.from_scratch and not (0 < recipe.width <= PAPER_WIDTH and recipe.width % 4 == 0):
            raise KidneyUNLSError(f"The width must be a multiple of 4, up to {PAPER_WIDTH}.")
        return recipe


def split_subjects(cases: list[Path], recipe: Recipe) -> tuple[list[Path], list[Path], list[Path]]:
    """Subjects to train on, to watch the loss on, and to report on; the paper's are 18, 12 and 15."""
    order = [cases[n] for n in np.random.default_rng(recipe.seed).permutation(len(cases))]
    tested = max(round(len(cases) / (3 if recipe.from_scratch else 4)), 1)
    if (
        not recipe.from_scratch
    ):  # nothing is decided by the loss, so the same subjects can serve twice
        return order[tested:], order[:tested], order[:tested]
    watched = tested + max(round(len(cases) * 12 / 45), 1)
    return order[watched:], order[tested:watched], order[:tested]


def train_on_cases(
    cases: list[Path],
    output: Path,
    recipe: Recipe,
    *,
    ct: Path | None = None,
    overwrite: bool = False,
) -> list[dict[str, Any]]:
    """Write a model folder. Returns the held-out scores of the bundled model and the new one."""
    check_writable(output, _FILES, overwrite=overwrite)
    training, watched, tested = split_subjects(cases, recipe)
    slices, outlines = _load(cases, training if recipe.rebuild_prior else [])
    subjects = [slices[case] for case in training]
    images = sum(map(len, subjects)) * PAPER_VARIANTS
    if ct is not None:
        extra = ct_slices(ct)
        subjects += [extra] * max(round(len(subjects) * len(extra) / images), 1)
        images += len(extra)

    keras.utils.set_random_seed(recipe.seed)
    design, network = _network(recipe)
    start = network.get_weights()
    style = "paper" if recipe.from_scratch else "scanner"
    signature = _signature(cases, recipe, ct)
    work = output.parent / f".{output.name}.training-{signature}"
    history = fit(
        network,
        _plan(recipe, images),
        lambda step: draw_batch(
            subjects, _BATCH, style, np.random.default_rng([recipe.seed, 1, step]), design.inputs
        ),
        draw_batch(
            [slices[case] for case in watched],
            32,
            "plain",
            np.random.default_rng([recipe.seed, 2]),
            design.inputs,
        ),
        work,
    )
    if not recipe.from_scratch:
        blend(network, start, _KEPT_OF_BUNDLED)

    priors = model.load_model().priors | {
        n: ShapePrior.build(masks) for n, masks in outlines.items() if len(masks) > 1
    }
    facts: dict[str, object] = {
        "name": f"site-{signature}",
        "recipe": asdict(recipe),
        "history": history,
    }
    with staged(output, _FILES, overwrite=overwrite) as scratch:
        export.write_network(scratch, design, network)
        export.write_priors(scratch, priors)
        export.write_classifier(scratch, model.load_model().classifier)
        export.write_manifest(scratch, design, facts)
        scores = compare_methods(tested, [None, scratch], ["network", "unls"])
        (scratch / _CURVES).write_text(_loss_curves(history))
        (scratch / _CARD).write_text(
            _card(str(facts["name"]), recipe, len(training), len(tested), scores)
        )
    shutil.rmtree(work)
    return scores


def _load(
    cases: list[Path], for_prior: list[Path]
) -> tuple[dict[Path, list[Slice]], dict[int, list[Mask]]]:
    slices, outlines, seen = {}, {2: [], 3: []}, {}  # type: ignore[var-annotated]
    for case in cases:
        series, reference = read_case(case)
        with reading(case / REFERENCE):
            slices[case] = labelled_slices(series, reference)
        if (twin := seen.setdefault(series.fingerprint, case)) != case:
            raise KidneyUNLSError(
                f"{twin} and {case} hold the same series. Keep one, or testing would repeat training."
            )
        if case in for_prior:
            for mask in _outlines(reference):
                outlines[mask.ndim].append(mask)
    return slices, outlines


def _outlines(reference: Series) -> list[Mask]:
    """Each kidney's largest section and, where a whole volume is labelled, its solid; in cubic voxels."""
    grid = WorkingGrid(reference.affine, reference.pixels.shape[1:])
    labels, zoom, masks = grid.upright(reference.pixels), grid.upright_spacing / 2, []
    whole = np.flatnonzero(labels.max(axis=(1, 2, 3)) != NOT_LABELLED)
    for label in NAMES:
        areas = np.count_nonzero(labels == label, axis=(2, 3))
        if not areas.any():
            continue
        found = [labels[np.unravel_index(areas.argmax(), areas.shape)] == label]
        if grid.dimensions == 3 and len(whole) and areas[whole[0]].any():
            found.append(labels[whole[0]] == label)
        masks += [
            ndimage.zoom(np.pad(m[bounding_box(m)], 1).astype(np.float32), zoom[-m.ndim :], order=1)
            > 0.5
            for m in found
        ]
    return [mask for mask in masks if mask.any()]


def _network(recipe: Recipe) -> tuple[Design, keras.Model]:
    if recipe.from_scratch:
        design = Design(architecture=recipe.architecture, filters=paper_filters(recipe.width))
        return design, design.build(recipe.dropout)
    bundled = model.load_model().manifest
    design = Design(**{field.name: bundled[field.name] for field in fields(Design)})
    network = design.build(recipe.dropout)
    network.load_weights(model.BUNDLED / model.WEIGHTS)
    freeze_normalisation(network)
    return design, network


def _plan(recipe: Recipe, images: int) -> Plan:
    epoch_steps = -(-images // _BATCH) if recipe.from_scratch else _FINE_TUNING_EPOCH_STEPS
    steps = recipe.epochs * epoch_steps
    return Plan(
        optimizer=keras.optimizers.Adam(),
        rate=cut_on_plateau(recipe.rate)
        if recipe.from_scratch
        else rise_and_fall(recipe.rate, steps),
        with_dice=recipe.loss == "dice-bce",
        steps=steps,
        epoch_steps=epoch_steps,
    )


def _signature(cases: list[Path], recipe: Recipe, ct: Path | None) -> str:
    """A checkpoint is resumed only by a run on the same references with the same recipe."""
    digest = hashlib.sha256(repr((recipe, ct is None)).encode())
    for case in cases:
        digest.update((case / REFERENCE).read_bytes())
    return digest.hexdigest()[:8]


def _loss_curves(history: History) -> str:
    epochs = range(1, len(history) + 1)
    kinds = (("loss", "training", "#c60"), ("held_out_loss", "validation", "#06c"))
    lines = [
        Line(epochs, [epoch[key] for epoch in history], colour, name) for key, name, colour in kinds
    ]
    return plot([*lines, *(replace(line, name="", dots=True) for line in lines)], "Epoch", "Loss")


def _card(
    name: str, recipe: Recipe, trained: int, tested: int, scores: list[dict[str, Any]]
) -> str:
    origin = "Trained from scratch" if recipe.from_scratch else "Fine-tuned from the bundled model"
    results = "".join(
        f"- {row['model']}, {row['method']}: Dice {row['dice'] or 0:.3f}\n" for row in scores
    )
    return (
        f"# {name}\n\n{RESEARCH_ONLY}\n\n{origin} by KidneyUNLS {__version__}, on {trained} of the site's "
        f"subjects. Its recipe and losses are in model.json. Whatever it keeps of the bundled model, "
        f"weights or priors, is for non-commercial research, with the credits in that model's card.\n\n"
        f"On {tested} held-out subjects:\n\n{results}"
    )
