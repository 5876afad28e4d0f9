"""Curves with known kinetics, and the real renographies, for the tests and the benchmark.

The simulated kidneys are computed on a fine clock and apart from the engine's model. Their tubules
have a gamma distribution of transit times, which that model does not.
"""

import csv
from functools import cache

import numpy as np
from scipy import ndimage, special

from kidney_unls import read_curves
from kidney_unls.function.acquisition import Acquisition
from kidney_unls.function.bolus import first_pass
from kidney_unls.function.curves import Curves
from support import data

SIDES = ("right", "left")
STEP_S = 0.1
CLOCK = np.arange(0, 900, STEP_S)
SINCE = np.maximum(CLOCK - 19, 0)
PLASMA = (SINCE / 6) ** 3 * np.exp(3 - SINCE / 2) + 0.3 * (
    1 - np.exp(-((SINCE / 14) ** 2))
) * np.exp(-SINCE / 400)


def kidney(plasma=PLASMA, uptake=0.005, tubular_s=100, *, flow=0.04, vascular_s=6, delay_s=1):
    """The concentration on CLOCK. `uptake` and `flow` are in mL/mL/s."""

    def through(curve, response):
        return np.fft.irfft(np.fft.rfft(curve, 2**15) * np.fft.rfft(response, 2**15))[: len(CLOCK)]

    middles = CLOCK + STEP_S / 2
    inside = (
        through(np.interp(CLOCK - delay_s, CLOCK, plasma), np.exp(-middles / vascular_s))
        * STEP_S
        / vascular_s
    )
    held = through(inside, special.gammaincc(5, 5 * middles / tubular_s)) * STEP_S
    return flow * vascular_s * inside + uptake * held


def scanned(times, baseline=100.0, **concentrations):
    """Curves from a linear scanner."""
    signals = {
        name: baseline * (1 + 5 * np.interp(times, CLOCK, one))
        for name, one in {"artery": PLASMA, **concentrations}.items()
        if one is not None
    }
    return Curves(len(times), times - times[0], signals)


def table(name):
    with data(f"curves/{name}").open(encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))


@cache
def real_studies():
    """By name: the curves, volumes, settings, and each kidney's radio-isotope GFR."""
    return {
        row["study"]: (
            read_curves(data(f"curves/kruk/{row['study']}.csv")),
            {side: float(row[f"{side}_volume_ml"]) for side in SIDES},
            Acquisition(
                flip_deg=float(row["flip_deg"]),
                tr_s=float(row["tr_s"]),
                field_strength_t=float(row["field_t"]),
                **{key: float(row[key]) for key in ("right_t1_s", "left_t1_s") if row[key]},
            ),
            np.array([float(row[f"{side}_isotope_gfr_ml_min"]) for side in SIDES]),
        )
        for row in table("kruk/studies.csv")
    }


# The right kidney's uptake and transit, as multiples of the left's; and so its true share.
DISEASES = {
    "dead": (0, 1, 0),
    "a tenth": (1 / 9, 1, 10),
    "a third": (1 / 2, 1, 100 / 3),
    "obstructed": (1, 50, 50),
    "obstructed, with a third": (1 / 2, 50, 100 / 3),
    "slow": (1, 2, 50),
}


def diseased(real, disease, rng):
    """Two simulated kidneys of one size, with a real study's artery, brightness and noise."""
    times, arrival = real.times_s, first_pass(real.signals["artery"], real.times_s).arrival
    rises = {name: one / one[1:arrival].mean() - 1 for name, one in real.signals.items()}
    plasma = np.interp(CLOCK, times, rises["artery"] * (times >= times[arrival]))
    uptake, slower, _ = DISEASES[disease]
    tubular_s, (right_s, left_s) = rng.choice([70, 90, 180, 220]), rng.uniform(4, 10, 2)
    flow = 0.04 * (rng.uniform(0.3, 1) if uptake < 1 else 1)
    tissues = (
        kidney(plasma, 0.006 * uptake, tubular_s * slower, flow=flow, vascular_s=right_s),
        kidney(plasma, 0.006, tubular_s, vascular_s=left_s),
    )
    right, left = (np.interp(times, CLOCK, one) for one in tissues)
    gain = np.median(rises["left"][arrival:]) / np.median(left[arrival:])
    signals = {"artery": real.signals["artery"]}
    for side, tissue in zip(SIDES, (right, left), strict=True):
        noise = rises[side] - ndimage.gaussian_filter1d(rises[side], 3)
        noise[arrival - 4 : arrival + 10] = rng.choice(noise[arrival + 10 :], 14)  # not the bolus
        signals[side] = real.signals[side][1:arrival].mean() * (1 + gain * tissue + noise)
    return Curves(real.frames, times, signals)
