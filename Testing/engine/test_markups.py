import json

import numpy as np
import pytest
from scipy import ndimage

from kidney_unls import ReadError, read_series
from kidney_unls.core.arrays import dice
from kidney_unls.io.markups import read_contours
from kidney_unls.io.nifti import write_nifti
from support import circle, phantom

CORNERS = [[10, 5, 0], [60, 5, 10], [70, 5, 90], [0, 5, 50]]


def save(path, points, **fields):
    markup = {"type": "ClosedCurve", "controlPoints": [{"position": list(p)} for p in points]}
    path.write_text(json.dumps({"markups": [markup | fields]}), encoding="utf-8-sig")
    return path


def test_a_point_list_is_a_polygon_of_its_placed_points_in_their_unit(tmp_path):
    points = [{"position": corner} for corner in CORNERS] + [{"positionStatus": "undefined"}]
    fields = {"type": "Fiducial", "coordinateUnits": "um", "controlPoints": points}
    (found,) = read_contours(save(tmp_path / "a.json", [], **fields))
    assert np.allclose(found, np.multiply(CORNERS, [-1e-3, -1e-3, 1e-3]))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"type": "ROI"}, "no curve"),
        ({"controlPoints": [{"position": [1, 2, 3]}]}, "three points"),
        ({"controlPoints": [{"position": [1, 2]}] * 3}, "not a Slicer markups file"),
        ({"coordinateSystem": "IJK"}, "not a Slicer markups file"),
    ],
)
def test_what_is_no_contour_is_refused(tmp_path, fields, cause):
    with pytest.raises(ReadError, match=cause):
        read_contours(save(tmp_path / "a.json", CORNERS, **fields))


def test_the_command_outlines_the_kidney_that_was_drawn_around(command, tmp_path):
    series, truth = phantom().series, phantom().labels
    write_nifti(tmp_path / "series.nii", series.pixels, series)
    points = circle(series, np.array(ndimage.center_of_mass(truth[8] == 2)), 62, 8)
    contour = save(tmp_path / "left.mrk.json", points, coordinateSystem="RAS")
    run = ("segment", tmp_path / "series.nii", "-o", tmp_path / "out", "--overwrite")

    def labels(*options):
        assert command(*run, "--contour", contour, "--contour-frame", 8, *options)[0] == 0
        return read_series(tmp_path / "out/labels.nii.gz").pixels

    alone = labels()
    assert (np.unique(alone).tolist(), dice(alone, truth == 2) > 0.9) == ([0, 2], True)
    (kidney,) = json.loads((tmp_path / "out/summary.json").read_text())["kidneys"]
    assert kidney["contours"][0]["frame"] == 8
    assert np.unique(labels("--contour-label", "transplant", "--find-others")).tolist() == [0, 1, 3]
    assert "has one already" in command(*run, "--contour", contour, "--contour", contour)[2]
