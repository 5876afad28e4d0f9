"""Random but plausible tissue signals for one moment of a contrast passage."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Array
from .anatomy import Tissue


@dataclass(frozen=True)
class Contrast:
    """Signals relative to muscle."""

    fat: float
    marrow: float  # and whatever else is dense on CT, such as bowel contents
    organs: Array  # by Tissue
    cortex: float
    medulla: float
    urine: float
    uptake: float  # how much the cortex has enhanced
    mottle: float  # the spleen's patchy early enhancement, relative to its signal

    def with_function(self, share: float) -> Contrast:
        """The same moment for a kidney that takes up only a `share` of the agent."""
        unenhanced = np.array([1, 0.8, 0.45]) * max(self.cortex - self.uptake, 0.6)
        now = np.array([self.cortex, self.medulla, self.urine])
        cortex, medulla, urine = (unenhanced + share * (now - unenhanced)).tolist()
        return replace(
            self, cortex=cortex, medulla=medulla, urine=urine, uptake=share * self.uptake
        )

    @classmethod
    def random(cls, rng: np.random.Generator) -> Contrast:
        between = rng.uniform
        phase = rng.choice(
            ["before", "arterial", "nephrographic", "excretory"], p=[0.3, 0.27, 0.21, 0.22]
        )
        dose = 0.0 if phase == "before" else np.exp(between(np.log(0.3), np.log(4.5)))
        early = phase == "arterial"
        cortex = between(0.6, 1.45)
        medulla = cortex * between(0.55, 1.0) + dose * (
            between(0, 0.3) if early else between(0.5, 1.3)
        )
        urine = between(0.15, 0.8)
        if phase == "excretory":
            urine += dose * between(0, 2.5)
            medulla *= between(0.6, 1.1)  # concentrated agent darkens it again

        organs = np.ones(len(Tissue), np.float32)
        organs[Tissue.AIR] = 0
        organs[Tissue.SPLEEN] = between(0.6, 1.4) + dose * between(0.15, 1.15)
        organs[Tissue.LIVER] = between(0.8, 2.1) + dose * between(0, 0.2 if early else 0.7)
        organs[Tissue.GALLBLADDER] = between(0.3, 2.2)
        organs[Tissue.STOMACH] = between(0.3, 1.8)
        organs[Tissue.AORTA] = between(0.5, 1.4) + dose * between(0.5, 2.2 if early else 1.2)
        organs[Tissue.VEIN] = between(0.5, 1.3) + dose * between(0, 0.6 if early else 1.1)
        organs[Tissue.PANCREAS] = between(1.0, 2.0) + dose * between(0.3, 0.9)
        suppressed = rng.random() < 0.42
        return cls(
            fat=between(0.15, 1.1) if suppressed else between(1.4, 4.5),
            marrow=between(0.3, 1.6) if suppressed else between(0.6, 2.4),
            organs=organs,
            cortex=cortex + dose,
            medulla=medulla,
            urine=urine,
            uptake=dose,
            mottle=between(0, 0.35) if early else between(0, 0.06),
        )
