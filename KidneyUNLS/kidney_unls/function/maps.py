"""The filtration model voxel by voxel, on motion-corrected frames."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from ..core.arrays import Array
from .filtration import VASCULAR_TRANSITS_S
from .kinetics import LinearFits, integral, likelihood, linear_fits
from .measurement import Missing
from .perfusion import PER_100ML_MIN
from .quantities import MAPS
from .study import Study

_NEAR = np.linspace(-0.5, 0.5, 7)  # about the logarithm of the kidney's vascular transit
_NEAR_SPREAD = 0.12  # the standard deviation there, which decides only what noise leaves open
_OTHER_TRANSITS_S = VASCULAR_TRANSITS_S[::2]  # steps of a quarter
_FEW_UNLIKE = 1e-4  # the share of voxels unlike their kidney, until they show that there are more
_SAMPLE = 200  # voxels, that show it
_INDEPENDENT_FRAMES = 10.0  # at the most: a voxel's misfit is more than noise
_CHUNK = 2048  # voxels, whose fits stay in the processor's cache


def voxel_maps(study: Study, kidney: str, signals: Array) -> dict[str, Array]:
    """A value for each voxel of `signals` (the study's frames, voxels), by the keys of `MAPS`.

    One voxel is too noisy to fit freely. It has its kidney's delay and tubules, and a vascular
    transit near its kidney's, unless plain uptake with another transit fits it far better.
    """
    model = _VoxelModel(study, kidney)
    sample = model.fit(signals[:, :: signals.shape[1] // _SAMPLE + 1])
    unlike = float(model.weights(sample, _FEW_UNLIKE)[len(_NEAR) :].sum(axis=0).round().mean())
    chunks = [
        model.values(model.fit(signals[:, start : start + _CHUNK]), max(unlike**2, _FEW_UNLIKE))
        for start in range(0, signals.shape[1], _CHUNK)
    ]
    return dict(zip(MAPS, np.hstack(chunks), strict=True))


class _VoxelModel:
    """The curves that a voxel may have: first those like its kidney's, then the others."""

    def __init__(self, study: Study, kidney: str) -> None:
        self._study, self._kidney, fit = study, kidney, study.good_fit(kidney)
        like, middle = slice(len(_NEAR)), len(_NEAR) // 2
        transits = np.append(fit.likeliest_transit_s * np.exp(_NEAR), _OTHER_TRANSITS_S)
        self._plasma = study.aif.plasma_after(np.array([fit.delay_s]), transits)
        self._tubules = integral(study.aif_times, self._plasma)
        self._tubules[like] = study.aif.tubules(self._plasma[like], np.array([fit.tubule]))[0]

        # The kidney's numbers average over delays and tubules. Its own curve must map to them.
        own = linear_fits(self._plasma[middle], self._tubules[middle], fit.tissue)
        flow, uptake = 1 / transits, np.ones(len(transits))
        flow[like] *= fit.plasma_flow() * transits[middle] / own.plasma_volume
        with suppress(Missing):
            if study.uptakes.measurable[index := study.names.index(kidney)] and own.uptake:
                uptake[like] = study.uptakes.per_s[index] / own.uptake
        self._factors = np.array([flow, np.log(transits), uptake], np.float32)

    def fit(self, signals: Array) -> LinearFits:
        study, rise = self._study, signals - signals[self._study.baseline].mean(axis=0)
        tissue = study.modelled(
            self._kidney, rise / np.float32(study.baseline_signal(self._kidney))
        )
        tissue[np.isnan(tissue)] = study.fits[self._kidney].tissue.max()  # saturated, by a vessel
        return linear_fits(self._plasma, self._tubules, tissue.astype(np.float32, copy=False))

    def weights(self, fits: LinearFits, unlike: float) -> Array:
        near = np.exp(-0.5 * (_NEAR / _NEAR_SPREAD) ** 2)
        others = np.full(len(_OTHER_TRANSITS_S), unlike / len(_NEAR))
        weights = likelihood(fits.residual, _INDEPENDENT_FRAMES, axis=0)
        weights *= np.append(near / near.sum(), others)[:, None]
        return np.asarray(weights / weights.sum(axis=0))

    def values(self, fits: LinearFits, unlike: float) -> Array:
        weights, (flow, log_transit, uptake) = self.weights(fits, unlike), self._factors
        return np.stack(
            [
                PER_100ML_MIN * np.maximum(flow @ (weights * fits.plasma_volume), 0),
                np.exp(log_transit @ weights),
                PER_100ML_MIN * uptake @ (weights * fits.uptake),
            ]
        )
