"""Decides which candidates are the patient's kidneys, labels them, and flags what is in doubt."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.arrays import Array, blur
from ..core.flags import Flag
from ..core.labels import LEFT, RIGHT, TRANSPLANT
from ..core.parallel import in_threads
from ..core.segmentation import Kidney
from ..network.images import WorkingImages
from ..network.model import Model
from ..prior.patient import LearntCandidate
from .assignment import assign
from .features import measure_features
from .odds import score

_DOUBT = 0.2  # another answer that is so probable gets a flag
_NOISIEST = 0.13  # of the tissue's signal: the median departure of a pixel from its neighbours


def select(
    learnt: Sequence[LearntCandidate], images: WorkingImages, model: Model, known: str
) -> tuple[list[Kidney], list[Flag]]:
    """The labelled kidneys, and the flags on the series. `known` is `Settings.kidneys`."""
    features = list(in_threads(lambda one: measure_features(one, images, model), learnt))
    labels, probabilities = assign(features, model.classifier["assignment"], known)
    kidneys, flags = [], [Flag.NOISY] * _is_noisy(images.frames)
    for one, own, label, by_label in zip(learnt, features, labels, probabilities, strict=True):
        if not label:
            flags += [Flag.LEFT_OUT] * bool(1 - by_label[0] > _DOUBT)
        elif label == TRANSPLANT or known != "transplant":
            poor = 1 / (1 + np.exp(-score(model.classifier["poor outline"], own.kidney)))
            kidneys.append(_labelled(one.kidney, label, by_label, poor))
    kidneys.sort(key=lambda kidney: kidney.label)
    return kidneys, [*dict.fromkeys(flags), *_too_few({one.label for one in kidneys}, known)]


def _labelled(kidney: Kidney, label: int, by_label: Array, poor: float) -> Kidney:
    native = label != TRANSPLANT
    doubts = {
        Flag.MAY_BE_NO_KIDNEY: by_label[0],
        Flag.KIND_UNKNOWN: by_label[TRANSPLANT] if native else by_label[RIGHT] + by_label[LEFT],
        Flag.SIDE_UNKNOWN: by_label[RIGHT + LEFT - label] if native else 0,
        Flag.UNSURE: poor,
    }
    flags = [flag for flag, probability in doubts.items() if probability > _DOUBT]
    side = label if native and Flag.SIDE_UNKNOWN not in flags else None
    return replace(kidney, label=label, side=side, flags=(*flags, *kidney.flags))


def _too_few(found: set[int], known: str) -> list[Flag]:
    """Unless the user says otherwise, a patient has two native kidneys, or a graft."""
    if not found:
        return [Flag.NO_KIDNEY]
    natives = len(found - {TRANSPLANT})
    missing = {
        Flag.ONE_NATIVE: natives == 1,
        Flag.NO_NATIVE: natives == 0 and known == "both",
        Flag.NO_TRANSPLANT: TRANSPLANT not in found and known == "both",
    }
    return [flag for flag, raised in missing.items() if raised]


def _is_noisy(frames: Array) -> bool:
    some = frames[:: len(frames) // 4 + 1, frames.shape[1] // 2]
    smooth = blur(some, 1.0)
    tissue = smooth > smooth.mean() / 2
    return bool(
        tissue.any()
        and np.median(np.abs(some - smooth)[tissue]) > _NOISIEST * np.median(smooth[tissue])
    )
