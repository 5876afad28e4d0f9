"""The training loop: seeded step by step, so a resumed run equals an unbroken one."""

from __future__ import annotations

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
from keras import ops
from tqdm import tqdm

from ..core.arrays import Array, dice
from ..core.errors import KidneyUNLSError
from ..io.staging import write_text
from .networks import Tensor

Batch = tuple[Array, Array]
History = list[dict[str, float]]
_DECAY_SHARE = 0.6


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
    """Cross-entropy, and Dice if asked, for the kidney; cross-entropy for the other outputs."""

    def loss(labels: Tensor, logits: Tensor) -> Tensor:
        kidney = labels[..., :1]
        found = ops.sigmoid(logits[..., :1])
        overlap = (2 * ops.sum(found * kidney) + 1) / (ops.sum(found**2) + ops.sum(kidney**2) + 1)
        outline = ops.mean(ops.binary_crossentropy(kidney, logits[..., :1], from_logits=True))
        kind = ops.binary_crossentropy(
            labels[..., 1:] / (kidney + 1e-6), logits[..., 1:3], from_logits=True
        )
        coarse = ops.mean(ops.binary_crossentropy(kidney, logits[..., 3:], from_logits=True))
        return (
            4 * outline
            + float(with_dice) * (1 - overlap)
            + 4 * ops.mean(kind * kidney)
            + 2 * coarse
        )

    return loss


def rise_and_fall(peak: float, steps: int, warm_up: int) -> Callable[[int, History], float]:
    """A learning rate that warms up, holds, then falls linearly to zero."""
    return lambda step, _: (
        peak * min((step + 1) / warm_up, 1, (steps - step) / (_DECAY_SHARE * steps))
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
    rate: Callable[[int, History], float]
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
    checkpoint, log = work / "checkpoint.weights.h5", work / "history.json"
    history: History = []
    if checkpoint.exists():
        network.load_weights(checkpoint)
        history = json.loads(log.read_text())
    start = int(optimizer.iterations.numpy())
    history = [entry for entry in history if entry["step"] <= start]

    losses = []
    with ThreadPoolExecutor(1) as loader:
        upcoming = loader.submit(batch_for_step, start)
        for step in tqdm(
            range(start, plan.steps), "Training", plan.steps, initial=start, mininterval=2
        ):
            batch, upcoming = upcoming.result(), loader.submit(batch_for_step, step + 1)
            optimizer.learning_rate = plan.rate(step, history)
            network.reset_metrics()
            losses.append(float(network.train_on_batch(*batch)))
            if not np.isfinite(losses[-1]):
                raise KidneyUNLSError("Training diverged. Use a lower learning rate.")
            if (step + 1) % plan.epoch_steps and step + 1 < plan.steps:
                continue
            logits = network.predict(held_out[0], batch_size=8, verbose=0)
            history.append(
                {
                    "step": step + 1,
                    "loss": float(np.mean(losses)),
                    "held_out_loss": float(loss(held_out[1], logits)),
                    "held_out_dice": dice(logits[..., 0] > 0, held_out[1][..., 0] > 0.5),
                }
            )
            losses.clear()
            write_text(log, json.dumps(history, indent=1), overwrite=True)
            network.save_weights(partial := work / "partial.weights.h5")
            partial.replace(checkpoint)
    return history
