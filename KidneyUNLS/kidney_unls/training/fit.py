"""The training loop: seeded step by step, so a resumed run equals an unbroken one."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
from keras import ops
from tqdm import tqdm

from ..core.arrays import Array, dice
from ..core.errors import KidneyUNLSError
from .networks import Tensor

Batch = tuple[Array, Array]
History = list[dict[str, float]]
HISTORY = "history.json"
_DECAY_SHARE = 0.6  # of the run
_FEW_PIXELS = 40  # an image's Dice counts for less if it has only about so many


class ConvolutionMuon(keras.optimizers.Muon):
    """Keras' Muon, extended to convolution kernels by treating each as a matrix."""

    def _should_use_adamw(self, variable: Tensor) -> bool:
        return len(variable.shape) != 4 or min(variable.shape[2:]) <= 2

    def zeropower_via_newtonschulz5(self, x: Tensor, steps: int) -> Tensor:
        matrix = ops.reshape(x, (-1, x.shape[-1]))
        return ops.reshape(super().zeropower_via_newtonschulz5(matrix, steps), x.shape)

    def lr_adjust(self, x: Tensor) -> Tensor:
        return ops.reshape(super().lr_adjust(ops.reshape(x, (-1, x.shape[-1]))), x.shape)


def segmentation_loss(with_dice: bool) -> Callable[[Tensor, Tensor], Tensor]:
    """Cross-entropy, and each image's Dice if asked, for the outline; cross-entropy for the rest.

    The labels are the object's share of each pixel, then the shares of which each opinion is true.
    """

    def entropy(labels: Tensor, logits: Tensor) -> Tensor:
        return ops.binary_crossentropy(labels, logits, from_logits=True)

    def loss(labels: Tensor, logits: Tensor) -> Tensor:
        labels = ops.cast(labels, "float32")
        inside, found = labels[..., :1], ops.sigmoid(logits[..., :1])
        shared, total = (ops.sum(x, (1, 2, 3)) for x in (2 * found * inside, found**2 + inside**2))
        opinions = ops.clip(labels[..., 1:] / (inside + 1e-6), 0, 1)
        return (
            4 * ops.mean(entropy(inside, logits[..., :1]))
            + float(with_dice) * ops.mean((total - shared) / (total + _FEW_PIXELS))
            + 3 * ops.mean(entropy(opinions, logits[..., 1:-1]) * inside)
            + ops.mean(entropy(inside, logits[..., -1:]))
        )

    return loss


def rise_and_fall(peak: float, steps: int) -> Callable[[int, History], float]:
    """A learning rate that starts at a third, holds, then falls linearly to zero."""
    return lambda step, history: (
        peak * min((steps - step) / (_DECAY_SHARE * steps), 1 if history else 1 / 3)
    )


def cut_on_plateau(initial: float) -> Callable[[int, History], float]:
    """The paper's rate: cut by 10% after every 10 epochs without a lower validation loss."""

    def rate(_: int, history: History) -> float:
        best, waited, cuts = np.inf, 0, 0
        for epoch in history:
            waited = 0 if epoch["held_out_loss"] < best else waited + 1
            best = min(best, epoch["held_out_loss"])
            cuts += waited > 0 and waited % 10 == 0
        return initial * 0.9**cuts

    return rate


@dataclass(frozen=True, kw_only=True)
class Plan:
    optimizer: keras.optimizers.Optimizer
    rate: Callable[[int, History], float]  # for an epoch, from the step in its middle
    with_dice: bool
    steps: int
    epoch_steps: int  # between checkpoints


def fit(
    network: keras.Model,
    plan: Plan,
    batch_for_step: Callable[[int], Batch],
    held_out: Batch,
    work: Path,
) -> History:
    """Train to the plan's end, continuing from the last checkpoint in `work`."""
    optimizer, loss = plan.optimizer, segmentation_loss(plan.with_dice)
    network.compile(optimizer, loss, jit_compile=keras.backend.backend() == "jax")
    optimizer.build(network.trainable_variables)
    work.mkdir(parents=True, exist_ok=True)
    checkpoint, log = work / "checkpoint.weights.h5", work / HISTORY
    history: History = []
    if checkpoint.exists():
        network.load_weights(checkpoint)
        history = json.loads(log.read_text())
    start = int(optimizer.iterations.numpy())
    history = [entry for entry in history if entry["step"] <= start]

    for first in tqdm(range(start, plan.steps, plan.epoch_steps), "Epochs", disable=None):
        began, steps = time.monotonic(), range(first, min(first + plan.epoch_steps, plan.steps))
        optimizer.learning_rate = plan.rate(steps[len(steps) // 2], history)
        batches = _ahead(batch_for_step, steps)
        (mean_loss,) = network.fit(
            batches, steps_per_epoch=len(steps), shuffle=False, verbose=0
        ).history["loss"]
        if not np.isfinite(mean_loss):
            raise KidneyUNLSError("Training diverged. Use a lower learning rate.")
        logits = network.predict(held_out[0], batch_size=32, verbose=0)
        history.append(
            {
                "step": steps.stop,
                "loss": float(mean_loss),
                "held_out_loss": float(loss(held_out[1], logits)),
                "held_out_dice": dice(logits[..., 0] > 0, held_out[1][..., 0] > 0.5),
                "seconds": round(time.monotonic() - began, 1),
            }
        )
        (partial := work / "partial.json").write_text(json.dumps(history, indent=1))
        partial.replace(log)
        network.save_weights(partial := work / "partial.weights.h5")
        partial.replace(checkpoint)
    return history


def blend(network: keras.Model, start: list[Array], kept: float) -> None:
    """Go back a share of the way to the starting weights, so that less is forgotten."""
    pairs = zip(start, network.get_weights(), strict=True)
    network.set_weights([new + kept * (old - new) for old, new in pairs])


def save_weights(network: keras.Model, path: Path) -> None:
    """Without the optimiser's state, which a model that was never compiled does not have."""
    keras.Model(network.inputs, network.outputs).save_weights(path)


def _ahead(batch_for_step: Callable[[int], Batch], steps: range) -> Iterator[Batch]:
    """The batches in order, each made while the last is learnt from."""
    with ThreadPoolExecutor(1) as loader:
        upcoming = loader.submit(batch_for_step, steps[0])
        for step in steps[1:]:
            batch, upcoming = upcoming.result(), loader.submit(batch_for_step, step)
            yield batch
        yield upcoming.result()
