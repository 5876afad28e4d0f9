"""What an MR scanner does to water and fat signals on their way to an image."""

from __future__ import annotations

import numpy as np
from scipy import fft

from ..core.arrays import Array
from ..network.preprocessing import PIXEL_MM
from .painting import smooth_noise


def acquire(water: Array, fat: Array, rng: np.random.Generator) -> Array:
    """A square magnitude image with random shading, chemical shift, artefacts, blur and noise."""
    between, chance, size = rng.uniform, rng.random, len(water)
    shading = np.exp(between(0, 0.35) * smooth_noise(rng, size, between(80, 200)))
    if chance() < 0.15:  # fat suppression that fails in places
        fat = fat * np.exp(0.6 * smooth_noise(rng, size, 120))
    frequency = np.stack(np.meshgrid(*[fft.fftfreq(size, PIXEL_MM).astype(np.float32)] * 2))
    along, across = rng.permutation(frequency)

    # Out of phase, water and fat cancel where they meet and draw a dark line around organs.
    fat_phase = between(0, np.pi) if chance() < 0.5 else 0
    fat_phase = fat_phase + 2 * np.pi * along * rng.normal(0, 0.7)
    spectrum = fft.fft2(water * shading) + fft.fft2(fat * shading) * np.exp(1j * fat_phase)
    if chance() < 0.15:  # breathing during the acquisition
        lines = np.rint(across * size * PIXEL_MM).astype(int)
        spectrum *= np.exp(2j * np.pi * along * rng.normal(0, between(0.5, 2), size)[lines])

    if chance() < 0.08:  # radial sampling with few spokes leaves streaks
        spokes = rng.integers(size // 2, size)
        off_spoke = np.abs(np.sin(spokes * np.arctan2(along, across))) / spokes
        missed = off_spoke * np.hypot(along, across) * size * PIXEL_MM > 0.4
        spectrum *= np.where(missed, between(0.3, 0.8), 1)
    if chance() < 0.08:  # parallel imaging folds in a faint copy
        spectrum *= 1 + between(0.04, 0.2) * np.exp(2j * np.pi * across * between(50, 140))

    level = float(np.abs(spectrum[0, 0]) / size**2 + water.mean()) / 2
    noise = rng.standard_normal((2, size, size), np.float32)
    spectrum += (
        (noise[0] + 1j * noise[1]) * size * level * np.exp(between(np.log(0.01), np.log(0.17)))
    )
    resolution_mm = between(1.6, 4.6) * between(0.85, 1.25, 2)
    if chance() < 0.15:  # cut across thick slices
        resolution_mm[0] = between(4.5, 9)
    radius = np.hypot(along * resolution_mm[0], across * resolution_mm[1]) * 2
    spectrum *= np.exp(-(radius ** rng.choice([2, 4, 8])))  # the sharper cuts ring
    return np.asarray(np.abs(fft.ifft2(spectrum)) ** between(0.75, 1.3), np.float32)
