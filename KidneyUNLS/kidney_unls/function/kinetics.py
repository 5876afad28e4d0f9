"""Convolutions and least squares for the filtration model. Time is each array's last axis."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array

_NEAR_PEAK = 6  # frames; if the bolus spans more, straight lines follow it well


def integral(times: Array, curves: Array) -> Array:
    """The running integral, by trapezoids."""
    areas = np.diff(times) * (curves[..., 1:] + curves[..., :-1]) / 2
    return np.concatenate([0 * curves[..., :1], np.cumsum(areas, axis=-1)], axis=-1)


def refined(times: Array, artery: Array) -> tuple[Array, Array]:
    """The curve, with cubic steps between the frames about its peak.

    Straight lines would widen the bolus, and so shorten the transit that is fitted to it.
    """
    peak = int(artery.argmax())
    near = np.arange(max(peak - _NEAR_PEAK, 0), min(peak + _NEAR_PEAK, len(times) - 1))[:, None]
    step, rise, slopes = (
        times[near + 1] - times[near],
        np.diff(artery)[near],
        np.gradient(artery, times),
    )
    start, end = (slopes[near + n] * step - rise for n in (0, 1))
    part = np.array([0.25, 0.5, 0.75])
    values = artery[near] + part * rise + part * (1 - part) * ((1 - part) * start - part * end)
    clock = np.append(times, times[near] + part * step)
    order = np.argsort(clock)
    return clock[order], np.append(artery, np.maximum(values, 0))[order]


def dispersed(times: Array, curves: Array, transits_s: Array) -> Array:
    """The curves (n, frames) after well-mixed compartments: (transits, n, frames).

    Exact for curves that are linear between frames.
    """
    steps = np.diff(times)[:, None, None] / transits_s
    lost, inputs = -np.expm1(-steps), curves.T[..., None]
    result = np.zeros((len(times), len(curves), len(transits_s)))
    result[1:] = inputs[:-1] * lost + np.diff(inputs, axis=0) * (1 - lost / steps)
    for n, kept in enumerate(1 - lost):
        result[n + 1] += kept * result[n]
    return result.T


def retained(times: Array, plasma: Array, transits_s: Array, plug_shares: Array) -> Array:
    """What tubules hold, for each unit of uptake from `plasma` (n, frames): (tubules, n, frames).

    Filtrate spends `plug_shares` of its mean transit in plug flow, and the rest well mixed.
    """
    if len(plasma) > 2 * len(times):  # it is linear, so the response to each frame is enough
        return np.asarray(plasma @ retained(times, np.eye(len(times)), transits_s, plug_shares))
    mixed_s, filtered = transits_s * (1 - plug_shares), integral(times, plasma)
    mixed_out = filtered - mixed_s[:, None, None] * dispersed(times, plasma, mixed_s)
    rows = np.interp(times - (transits_s * plug_shares)[:, None], times, np.arange(len(times)))
    before, tubule = np.minimum(rows.astype(int), len(times) - 2), np.arange(len(rows))[:, None]
    first, second = mixed_out[tubule, :, before], mixed_out[tubule, :, before + 1]
    left = first + (rows - before)[..., None] * (second - first)
    return np.ascontiguousarray(filtered - left.swapaxes(1, 2))


@dataclass(frozen=True)
class LinearFits:
    """Fits of tissue = plasma_volume x plasma + uptake x tubules, with uptake not below zero."""

    plasma_volume: Array  # mL/mL
    uptake: Array  # mL/mL/s
    residual: Array  # the sum of squares
    uptake_variance: Array  # for noise of variance 1


def linear_fits(plasma: Array, tubules: Array, tissue: Array) -> LinearFits:
    """Fits for all pairs of basis curves at once. `tissue` is (frames,), or (frames, voxels)."""
    per_voxel = (..., *[None] * (tissue.ndim - 1))
    pp, pt, tt = (
        np.asarray(np.einsum("...n,...n->...", *pair), tissue.dtype)[per_voxel] + 1e-30
        for pair in ((plasma, plasma), (plasma, tubules), (tubules, tubules))
    )
    py, ty = plasma.astype(tissue.dtype) @ tissue, tubules.astype(tissue.dtype) @ tissue
    apart = np.maximum(tt - pt**2 / pp, 1e-30)  # what of the tubules' curve plasma cannot mimic
    uptake = np.maximum((ty - py * pt / pp) / apart, 0)
    total = np.einsum("n...,n...->...", tissue, tissue)
    floor = 10 * np.finfo(tissue.dtype).eps * total + 1e-30
    residual = np.maximum(total - py**2 / pp - uptake**2 * apart, floor)
    return LinearFits((py - uptake * pt) / pp, uptake, residual, 1 / apart)


def likelihood(residual: Array, frames: float, axis: int | None = None) -> Array:
    """Of fits to `frames` independent frames with unknown noise. The best is 1."""
    return np.asarray((residual / residual.min(axis=axis)) ** (-frames / 2))


def mean_and_sd(values: Array, weights: Array) -> tuple[float, float]:
    mean = float(np.average(values, weights=weights))
    return mean, float(np.sqrt(np.average((values - mean) ** 2, weights=weights)))
