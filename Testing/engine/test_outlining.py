"""The level set's stage, from evidence to labels."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import kidney_unls
from kidney_unls import Series
from kidney_unls.core.arrays import dice
from kidney_unls.core.segmentation import to_bytes
from kidney_unls.outlining import settle
from kidney_unls.prior.detail import with_detail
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
    assert dice(masks[-2], masks[-1]) > 0.98
    assert dice(masks[-1], result.labels[8]) == 1


@pytest.mark.parametrize("options", [{}, {"slices": 21, "size": 96}], ids=["slice", "volume"])
def test_the_level_set_keeps_the_volume_that_its_force_encloses(options):
    result = segmented(**options)
    grid = result.evidence.grid
    for kidney in result.evidence.kidneys:
        _, forces = grid.enlarge(kidney.force_on(slice(None)), kidney.box)
        enclosed = sum(np.count_nonzero(force > 0) for force in forces)
        assert np.count_nonzero(result.labels == kidney.label) == pytest.approx(enclosed, rel=0.01)


def test_the_images_edges_draw_an_unsure_outline_to_them():
    truth = phantom(size=288, frames=1).labels == 1
    series = Series(truth * 100, phantom(size=288, frames=1).series.affine)
    evidence = kidney_unls.segment(phantom(size=288, frames=1).series).evidence
    kidney, grid = evidence.kidneys[0], evidence.grid
    astray = ndimage.gaussian_filter(grid.shrink(np.roll(truth[0], 1, axis=2)), (0, 2, 2))
    prior = to_bytes(astray[None, *kidney.box])
    kidney = with_detail(replace(kidney, probability=prior, prior=prior), series, grid)
    flat = replace(kidney.detail, edges=np.full_like(kidney.detail.edges, 255))
    with_edges, without = (
        dice(settle(replace(evidence, kidneys=(one,))).labels, truth)
        for one in (kidney, replace(kidney, detail=flat))
    )
    assert with_edges > without + 0.005
