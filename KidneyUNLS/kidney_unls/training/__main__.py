"""Trains the bundled model: `python -m kidney_unls.training DATA -o MODEL`."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

import keras
import numpy as np

from ..network.model import MANIFEST, WEIGHTS
from ..prior.population import ShapePrior
from .anatomy import load_anatomy
from .export import write_model
from .fit import Batch, ConvolutionMuon, Plan, fit, rise_and_fall
from .networks import ARCHITECTURES
from .simulator import simulate_batch

WIDTH = 16
STEPS = 30_000
PRIOR_SHAPES = 30  # as in the paper
# (images, shape) by turns. Wide ones teach where in the body a kidney lies; narrow ones, slabs.
_PLAIN, _WIDE = (12, (80, 80)), (7, (112, 112))
_BATCHES = (
    _PLAIN,
    _WIDE,
    _PLAIN,
    (14, (32, 80)),
    _PLAIN,
    _WIDE,
    _PLAIN,
    (14, (80, 40)),
    _PLAIN,
    _WIDE,
)


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a model. Run it again to resume.")
    parser.add_argument("data", type=Path, help="the folder that holds ct_btcv and the others")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the model folder")
    parser.add_argument("--work", type=Path, default=Path("build/training"), help="checkpoints")
    parser.add_argument("--name", default="kidney-unls-2")
    parser.add_argument("--start-from", type=Path, help="a model whose training to carry on")
    parser.add_argument("--architecture", choices=ARCHITECTURES, default="bcd_unet")
    parser.add_argument("--width", type=int, default=WIDTH)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    seed = arguments.seed

    training, held_out = load_anatomy(arguments.data, seed)

    def batch_for_step(step: int) -> Batch:
        rng = np.random.default_rng([seed, 1, step])
        return simulate_batch(training, *_BATCHES[step % len(_BATCHES)], rng)

    keras.utils.set_random_seed(seed)
    network = ARCHITECTURES[arguments.architecture](arguments.width)
    earlier_runs = []
    if arguments.start_from:
        network.load_weights(arguments.start_from / WEIGHTS)
        earlier = json.loads((arguments.start_from / MANIFEST).read_bytes())
        run = {"name": earlier["name"], "seed": earlier["seed"], **earlier["history"][-1]}
        earlier_runs = [*earlier.get("earlier_runs", []), run]
    plan = Plan(
        optimizer=ConvolutionMuon(weight_decay=0.05, adam_weight_decay=0.0, global_clipnorm=2.0),
        rate=rise_and_fall(2e-3, arguments.steps, warm_up=100),
        with_dice=True,
        steps=arguments.steps,
        epoch_steps=500,
    )
    check = simulate_batch(held_out, 256, (96, 96), np.random.default_rng([seed, 2]))
    history = fit(network, plan, batch_for_step, check, arguments.work)
    solids = [shape.depth > 0 for shape in training.shapes[:PRIOR_SHAPES]]
    sections = [solid[:, solid.sum(axis=(0, 2)).argmax()] for solid in solids]  # largest coronal
    priors = {2: ShapePrior.build(sections), 3: ShapePrior.build(solids)}
    arguments.output.mkdir(parents=True, exist_ok=True)
    write_model(
        arguments.output,
        network,
        priors,
        {"name": arguments.name, "seed": seed, "earlier_runs": earlier_runs, "history": history},
    )


if __name__ == "__main__":
    main()
