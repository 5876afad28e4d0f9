"""Accuracy on simulated DCE series, made on anatomy that was held out of training."""

import sys
from collections import Counter

import numpy as np

from benchmarks.patients import tally
from kidney_unls import segment
from kidney_unls.core.grid import CORONAL
from kidney_unls.training.simulator.anatomy import load_anatomy
from kidney_unls.training.simulator.placement import Finding, graft, native_kidneys
from kidney_unls.training.simulator.scenes import Patient, View
from kidney_unls.training.simulator.series import scan_series
from support import DATA

SEEDS = 10
KINDS = (*Finding, "graft", "child")


def simulate(kind, anatomy, seed, slices=1):
    """A breathing coronal series through the kidneys, and its true labels."""
    rng = np.random.default_rng([KINDS.index(kind), seed])
    bodies = [body for body in anatomy.bodies if len(body.graft_sites)]
    body = bodies[seed % len(bodies)]
    if kind == "graft":
        kidneys = [graft(body, anatomy, rng)]
    else:
        finding = kind if isinstance(kind, Finding) else Finding.HEALTHY
        kidneys = native_kidneys(body.scan, anatomy, finding, rng)
    centre = np.mean([kidney.centre for kidney in kidneys], axis=0)
    centre[0] = body.scan.middle[0]
    view = View(centre, CORONAL * 1.0, (np.arange(slices + 1) - slices / 2) * 5, (128, 144), 2.5)
    moments = np.linspace(0.1, 1, 12 if slices == 1 else 3)
    patient = Patient(body.scan, kidneys, body)
    return scan_series(patient, view, moments, rng, size=0.45 if kind == "child" else 1)


def main(first_seed=0):
    held_out = load_anatomy(DATA / "train", 0, held_out=True)
    columns = ("kidneys", "good", "false", "faults without a flag")
    print("| Series | Median Dice | " + " | ".join(map(str.capitalize, columns)) + " |")
    for kind in KINDS:
        total, scores = Counter(), []
        for seed in range(first_seed, first_seed + SEEDS):
            series, truth = simulate(kind, held_out, seed)
            counts, overlaps = tally(segment(series), truth)
            total.update(counts)
            scores += overlaps
        cells = [kind.capitalize(), f"{np.median(scores):.3f}", *(str(total[n]) for n in columns)]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
