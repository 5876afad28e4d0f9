"""What an MR scanner does to water and fat signals on their way to an image."""

from __future__ import annotations

import numpy as np
from scipy import fft

from ...core.arrays import Array
from .canvas import smooth_noise
from .contrast import log_uniform


def acquire(water: Array, fat: Array, rng: np.random.Generator, blurriest: float = 1.85) -> Array:
    """Magnitude images (..., rows, columns) with shading, chemical shift, artefacts, blur and noise.

    All share one scanner. Its resolution is at worst about `blurriest` pixels.
    """
    between, chance, size = rng.uniform, rng.random, water.shape[-2:]

    def field(grain: float) -> Array:
        return smooth_noise(rng, (1, *size), (1, grain, grain))[0]

    shading = np.exp(between(0, 0.55 if chance() < 0.25 else 0.25) * field(between(40, 100)))
    if chance() < 0.15:  # fat suppression that fails in places
        fat = fat * np.exp(0.6 * field(50))
    frequencies = np.meshgrid(*(fft.fftfreq(n).astype(np.float32) for n in size), indexing="ij")
    axis = rng.integers(2)
    along, across = frequencies[axis], frequencies[1 - axis]
    # Out of phase, water and fat cancel where they meet and draw a dark line around organs.
    fat_phase = between(0, np.pi) * (chance() < 0.5) + 2 * np.pi * rng.normal(0, 0.3) * along
    spectrum = fft.fft2(water * shading) + fft.fft2(fat * shading) * _turn(fat_phase)

    weights = np.ones(size, np.complex64)
    if chance() < 0.15:  # breathing during the acquisition
        lines = np.rint(across * size[1 - axis]).astype(int)
        weights *= _turn(2 * np.pi * along * rng.normal(0, between(0.2, 0.8), max(size))[lines])
    if chance() < 0.08:  # radial sampling with few spokes leaves streaks
        spokes = rng.integers(max(size) // 2, max(size))
        off_spoke = np.abs(np.sin(spokes * np.arctan2(along, across))) / spokes
        weights *= np.where(
            off_spoke * np.hypot(along, across) * max(size) > 0.4, between(0.3, 0.8), 1
        )
    if chance() < 0.08:  # parallel imaging folds in a faint copy
        weights *= 1 + between(0.04, 0.2) * _turn(2 * np.pi * across * between(20, 56))
    spectrum *= weights

    level = float(water.mean() + np.mean(fat) / 2) * log_uniform(rng, 0.01, 0.19)
    noise = rng.standard_normal((*spectrum.shape, 2), np.float32).view(np.complex64)[..., 0]
    spectrum += noise * np.float32(level * np.sqrt(along.size))
    resolution = log_uniform(rng, 0.55, blurriest) * between(0.85, 1.25, 2)
    if chance() < 0.15:  # cut across thick slices
        resolution[0] = between(1, 2) * blurriest
    squared = (2 * along * float(resolution[0])) ** 2 + (2 * across * float(resolution[1])) ** 2
    spectrum *= np.exp(-np.minimum(squared ** int(rng.choice([1, 2, 4])), 30))  # sharper cuts ring
    return np.asarray(np.abs(fft.ifft2(spectrum, overwrite_x=True)), np.float32)


def display(images: Array, rng: np.random.Generator) -> Array:
    """The grey scale that a scanner, a viewer or a printed picture gives them."""
    between, chance = rng.uniform, rng.random
    sample = np.sort(images.ravel()[::17])

    def level(share: float) -> float:
        return max(float(sample[int(share * (len(sample) - 1))]), 1e-6)

    if chance() < 0.25:  # a window that clips the brightest
        images = np.minimum(images, level(between(0.9, 1)))
    if chance() < 0.1:  # any curve at all, so that form counts for more than brightness
        knots = np.linspace(0, level(0.995), 6)
        greys = np.abs(knots + rng.normal(0, 0.25, 6) * knots[-1]) * (knots > 0)
        images = np.interp(images, knots, greys).astype(np.float32)
    elif chance() < 0.5:  # the darkest tissue becomes black where no air is in view
        images = np.maximum(images - level(between(0, 0.15) if chance() < 0.3 else 0.005), 0)
    return np.asarray(images ** log_uniform(rng, 0.7, 1.45), np.float32)


def _turn(phase: Array) -> Array:
    phase = phase.astype(np.float32)
    return np.asarray(np.cos(phase) + 1j * np.sin(phase))
