"""The automatic result on real sick kidneys, and on single slices in other planes.

Parts: patients, grafts, planes, frames, trunks.
"""

import sys
from collections import Counter
from dataclasses import replace

import numpy as np

from kidney_unls import Series, read_series, segment
from kidney_unls.core.arrays import bounding_box, dice
from kidney_unls.training.simulator.anatomy import HELD_OUT_CT
from support import data, real

GOOD_DICE = 0.8


def patients():
    for folder in sorted(data("patients").iterdir()):
        series, reference = (read_series(folder / f"{n}.nii.gz") for n in ("series", "reference"))
        yield folder.name, series, reference.pixels


def tally(result, truth):
    """A kidney is good with the right label and Dice 0.8; one that lies mostly on none is false."""
    overlaps = [dice(result.labels == n, truth == n) for n in np.unique(truth[truth > 0])]
    found = [result.labels == kidney.label for kidney in result.evidence.kidneys]
    counts = Counter(
        images=1,
        kidneys=len(overlaps),
        good=sum(overlap >= GOOD_DICE for overlap in overlaps),
        false=sum(bool(one.any() and (truth[one] > 0).mean() < 0.5) for one in found),
    )
    fault = counts["false"] or counts["good"] < counts["kidneys"]
    counts["faults without a flag"] = int(bool(fault and not result.evidence.flags))
    counts["flags without a fault"] = int(bool(overlaps and not fault and result.evidence.flags))
    return counts, overlaps


def on_patients():
    total, good = Counter(), []
    for name, series, truth in patients():
        counts, overlaps = tally(result := segment(series), truth)
        total.update(counts)
        good += [overlap for overlap in overlaps if overlap >= GOOD_DICE]
        labels = [kidney.label for kidney in result.evidence.kidneys]
        flags = [one.flag.code for one in result.evidence.flags]
        print(name, np.round(overlaps, 3), labels, *flags, flush=True)
    print(dict(total), f"; mean Dice of the good ones {np.mean(good):.3f}")


def grafts():
    """Mirrored or not, at five pixel sizes."""
    kept = []
    for name, series, truth in patients():
        for way, scale in np.ndindex(2, 5) if name.startswith("graft") else ():
            factor, turned = 0.8 * 1.25 ** (scale / 2), np.s_[..., :: 1 - 2 * way]
            changed = Series(series.pixels[turned], series.affine * (factor, factor, 1, 1))
            kept.append(dice(segment(changed).labels == 3, truth[turned] == 3) > 0.5)
    print(f"Grafts found as grafts: {sum(kept)} of {len(kept)}")


def planes(every=3):
    """Slices of volunteer3d as series of their own, against the whole volume's automatic outline."""
    series, _ = real("volunteer3d")
    truth, pixels = segment(series).labels[::4], series.pixels[::4]
    for axis, plane in ((2, "Axial"), (3, "Sagittal")):
        found = []
        for number in range(0, pixels.shape[axis], every):
            own = truth.take([number], axis)
            area_mm2 = np.delete(series.spacing, axis - 1).prod()
            large = [n for n in (1, 2) if (own[0] == n).sum() * area_mm2 >= 1000]
            if large:
                one = replace(series, pixels=pixels.take([number], axis), times_s=None)
                labels = segment(one).labels
                found += [max(dice(labels == m, own == n) for m in (1, 2, 3)) for n in large]
        hits = [overlap for overlap in found if overlap > 0.5]
        print(f"{plane}: {len(hits)} of {len(found)} sections found, Dice {np.mean(hits):.3f}")


def pictures(case, moments, close_mm=None):
    """Three coronal and three axial ones through the kidneys, with the whole series' outline."""
    series, _ = real(case)
    truth = segment(series).labels
    if case == "graft_ct":  # its native kidneys are too small to score
        truth = truth * (truth == 3)
    inside = truth.any(axis=0)
    box = bounding_box(inside, np.rint((close_mm or 1000) / series.spacing).astype(int))
    for axis in np.abs(series.affine[1:3, 2::-1]).argmax(axis=1):
        for number in np.percentile(np.nonzero(inside)[axis], (30, 50, 70)).astype(int):
            cut = (*box[:axis], slice(number, number + 1), *box[axis + 1 :])
            for frame in moments:
                part = (slice(frame, frame + 1), *cut)
                yield Series(series.pixels[part], series.affine), truth[part]


def frames():
    """One picture at a time: before contrast, in the cortical phase and late; a graft, far and near."""
    for name, cuts in {
        "volunteer3d": pictures("volunteer3d", (5, 16, 60)),
        "graft_ct": pictures("graft_ct", [0]),
        "graft_ct, close": pictures("graft_ct", [0], 30),
    }.items():
        print(name, dict(sum((tally(segment(one), own)[0] for one, own in cuts), Counter())))


def trunks():
    """The CTs that the classifier was not fitted on: whole, and cut off below the kidneys."""
    totals = {"Whole": Counter(), "Below the kidneys": Counter()}
    for folder in sorted(data("train/ct_btcv").iterdir()):
        if folder.name not in HELD_OUT_CT:
            ct, organs = (read_series(folder / f"{n}.nii.gz") for n in ("image", "organs"))
            truth = np.isin(organs.pixels, (2, 3)) * (organs.pixels - 1)
            totals["Whole"] += tally(segment(ct), truth)[0]
            if (below := np.nonzero(truth)[1].min() - 3) > 10:
                lower = segment(replace(ct, pixels=ct.pixels[:, :below]))
                totals["Below the kidneys"] += tally(lower, truth[:, :below])[0]
    for name, total in totals.items():
        print(name, dict(total))


PARTS = {
    "patients": on_patients,
    "grafts": grafts,
    "planes": planes,
    "frames": frames,
    "trunks": trunks,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
