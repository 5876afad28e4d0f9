"""Split function against radio-isotope on the real renographies. Draws docs/bland-altman.svg."""

import csv

import numpy as np

from kidney_unls import analyse_curves, read_curves
from kidney_unls.report.chart import Line, plot
from support import DATA, ROOT

KEYS = ("split_percent", "split_by_volume_percent", "split_by_slope_percent")


def main():
    rows = []
    for study in csv.DictReader((DATA / "curves/kruk/studies.csv").read_text().splitlines()):
        volumes = {side: float(study[f"{side}_volume_ml"]) for side in ("right", "left")}
        numbers = analyse_curves(read_curves(DATA / f"curves/kruk/{study['study']}.csv"), volumes)
        right, left = (float(study[f"{side}_isotope_gfr_ml_min"]) for side in volumes)
        rows.append([100 * right / (right + left), *(numbers[key]["right"] for key in KEYS)])
    isotope, *ours = np.array(rows).T
    for key, split in zip(KEYS, ours, strict=True):
        error = np.abs(split - isotope)
        print(
            f"{key}: {len(error)} studies, mean {error.mean():.1f}, 95% within {np.percentile(error, 95):.0f}"
        )
    difference = ours[0] - isotope
    bias, limit = difference.mean(), 1.96 * difference.std(ddof=1)
    print(f"Bias {bias:.1f}; limits of agreement {bias - limit:.0f} to {bias + limit:.0f}")
    lines = [
        Line((ours[0] + isotope) / 2, difference, "#06c", dots=True),
        Line((0, 100), (bias, bias), "#333", "bias"),
        Line((0, 100), [bias + limit] * 2, "#333", "1.96 SD", "4 3", 1),
        Line((0, 100), [bias - limit] * 2, "#333", "", "4 3", 1),
    ]
    svg = plot(
        lines, "Right kidney's share: mean of MRI and isotope (%)", "MRI minus isotope (points)"
    )
    (ROOT / "docs/bland-altman.svg").write_text(svg)


if __name__ == "__main__":
    main()
