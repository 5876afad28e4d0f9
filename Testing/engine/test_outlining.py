"""The level set's stage, from evidence to labels."""

import pytest

import kidney_unls
from kidney_unls.core.arrays import dice
from support import circle, phantom, segmented


@pytest.mark.parametrize(
    ("centre", "radius"), [((0, 70, 42), 8), ((0, 72, 72), 150), ((0, 130, 15), 20)]
)
def test_the_shown_evolution_ends_on_the_result(centre, radius):
    series, result = phantom().series, segmented()
    start = kidney_unls.inside_contour(
        circle(series, centre, radius), series.affine, series.pixels.shape
    )
    masks = list(kidney_unls.evolve(result.evidence, 8, start))
    assert len({mask.tobytes() for mask in masks}) >= 20
    assert dice(masks[0], start) > 0.9
    assert dice(masks[-1], result.labels[8]) > 0.99
