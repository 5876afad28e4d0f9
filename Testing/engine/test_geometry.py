"""The working grid, contours, tracking and the shape prior."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.transform import Rotation

from kidney_unls import Series
from kidney_unls.core.arrays import corners, dice, resize, resize_matrix
from kidney_unls.core.contours import contour_section, inside_contour
from kidney_unls.core.grid import WorkingGrid
from kidney_unls.core.kidney_grid import KidneyGrid
from kidney_unls.detection.division import possible_cuts, territories
from kidney_unls.motion.tracking import edges, move, track
from kidney_unls.network.model import load_model
from kidney_unls.prior.population import ShapePrior, label_probability
from support import circle, phantom, reordered, segmented

orders, flips = st.permutations(range(3)), st.tuples(*[st.booleans()] * 3)


def oblique_series(seed):
    """Each voxel holds its own x in RAS."""
    rng = np.random.default_rng(seed)
    shape = (rng.choice([1, 9]), *rng.integers(40, 70, 2))
    affine = np.eye(4)
    affine[:3, :3] = Rotation.random(random_state=seed).as_matrix() * (*rng.uniform(1, 3, 2), 6)
    affine[:3, 3] = rng.normal(0, 100, 3)
    x = np.tensordot(affine[0, 2::-1], np.indices(shape), 1) + affine[0, 3]
    return Series(x[None], affine)


def grid_of(series, scale=1.0):
    return WorkingGrid(series.affine, series.pixels.shape[1:], scale)


@given(st.integers(0, 999), st.sampled_from([1.0, 0.7, 0.5]))
def test_working_voxels_lie_where_the_grid_says(seed, scale):
    series = oblique_series(seed)
    grid = grid_of(series, scale)
    index = np.moveaxis(np.indices(grid.shape), 0, -1)
    expected = grid.position(index)[..., 0] * scale
    assert np.allclose(index[..., ::-1] @ grid.affine[0, :3] + grid.affine[0, 3], expected)
    assert np.abs(grid.shrink(series.pixels[0]) - expected)[:, 3:-3, 3:-3].max() < 0.2
    assert np.median(np.abs(grid.to_input(expected) - series.pixels[0])) < 0.2


@given(st.integers(0, 999), orders, flips)
def test_the_working_grid_ignores_how_the_axes_are_stored(seed, order, flipped):
    series = oblique_series(seed)
    other = reordered(series, order, flipped)
    assert np.allclose(grid_of(other).affine, grid_of(series).affine)
    assert np.array_equal(
        grid_of(other).upright(other.pixels), grid_of(series).upright(series.pixels)
    )


@given(st.integers(0, 999), orders, flips, st.sampled_from([1.0, 0.5]))
def test_a_kidneys_own_grid_follows_its_motion_and_knows_where_points_lie(
    seed, order, flipped, scale
):
    series, rng = reordered(oblique_series(seed), order, flipped), np.random.default_rng(seed)
    grid = grid_of(series, scale)
    x, inside = grid.upright(series.pixels), np.zeros(grid.upright_shape, bool)
    middle = grid.upright_shape // 2
    point = grid.upright_position(middle)
    assert point[0] == pytest.approx(x[0][tuple(middle)])
    assert grid.upright_index(point) == pytest.approx(middle)

    inside[middle[0], middle[1] - 6 : middle[1] + 6, middle[2] - 3 : middle[2] + 3] = True
    own = KidneyGrid.around(inside, grid)
    motion = rng.uniform(-1, 1, (1, 3)) * (0, 1, 1)
    still = own.from_input(x, motion)
    at = own.index(middle, motion[0])
    assert ndimage.map_coordinates(still[0], at[:, None], order=1) == pytest.approx(
        point[0], abs=0.1
    )
    box, back = own.to_input(still, motion)
    assert back[0][tuple(middle - corners(box)[0])] == pytest.approx(point[0], abs=0.1)


@pytest.mark.parametrize(
    ("voxel_mm", "extent_mm", "normal"),
    [
        ((1.5, 1.5, 3), (380, 300, 200), "A"),
        ((1.5, 1.5, 7), (380, 300, 210), "S"),
        ((1.5, 1.5, 3), (380, 300, 45), "S"),
        ((4, 1.5, 1.5), (80, 300, 300), "R"),
        ((2, 3, 7), (280, 78, 280), "A"),
        ((2, 3, 2), (60, 78, 130), "A"),
    ],
    ids=["thin axial", "thick axial", "axial slab", "sagittal slab", "shallow", "tightly cropped"],
)
def test_the_plane_that_the_network_is_shown(voxel_mm, extent_mm, normal):
    shape = np.rint(np.divide(extent_mm, voxel_mm)).astype(int)[::-1]
    grid = WorkingGrid(np.diag([*voxel_mm, 1.0]), tuple(shape))
    assert "RAS"[np.abs(grid.directions[0]).argmax()] == normal


@given(st.integers(0, 999), st.floats(8, 18))
def test_a_contour_encloses_its_area_on_any_grid(seed, radius):
    series = oblique_series(seed)
    shape = series.pixels.shape[1:]
    points = circle(series, centre := np.array(shape) // 2, radius, 64)
    section, box = contour_section(points, series.affine, shape)
    assert box[0] == slice(centre[0], centre[0] + 1)
    assert section.sum() * series.spacing[1:].prod() == pytest.approx(np.pi * radius**2, rel=0.15)
    assert np.argwhere(section[0]).mean(axis=0) == pytest.approx(centre[1:], abs=0.1)
    assert inside_contour(points, series.affine, shape).sum() == section.sum() * shape[0]


@given(st.integers(0, 999))
def test_tracking_follows_shifts_through_a_reversal_of_contrast(seed):
    rng = np.random.default_rng(seed)
    shape = (phantom().labels[0] == 1).astype(np.float32)
    shifts = np.vstack([np.zeros(3), rng.uniform(-4, 4, (7, 3)) * (0, 1, 1)])
    frames = 1 + move(shape[None], shifts) * np.linspace(-0.6, 2, 8)[:, None, None, None]
    found, _ = track(
        edges(frames + rng.normal(0, 0.01, frames.shape)), 0, shape, grid_of(phantom().series)
    )
    assert np.abs(found - shifts).max() < 0.3


def ellipse(centre, radii):
    offsets = (np.moveaxis(np.indices((1, 96, 96)), 0, -1)[..., 1:] * 2.5 - centre) / radii
    return np.linalg.norm(offsets, axis=-1) < 1


@given(st.floats(45, 60), st.floats(-15, 15), st.floats(-10, 10))
def test_touching_kidneys_are_divided_at_the_neck_and_one_kidney_never(length, aside, error):
    grid = WorkingGrid(np.eye(4)[[0, 2, 1, 3]] * (-2.5, -2.5, 6, 1), (1, 96, 96))
    native = ellipse((60, 120), (length, 26))
    graft = ellipse((60 + length + 42, 120 + aside), (50, 28))

    def divide(seed, border):
        transplant = np.nonzero(seed)[1] * 2.5 > border + error
        cuts = possible_cuts(seed, transplant * 1.0, np.ones(seed.sum()), grid)
        return territories(cuts, grid, load_model().classifier["division"])

    below, above = divide(native | graft, 60 + length)
    assert dice((native | graft) & above, native) > 0.95
    assert dice((native | graft) & below, graft) > 0.95
    assert divide(native, 60) == [None]
    assert divide(ellipse((120, 120), (2 * length, 55)), 120 + aside) == [None]  # seen magnified


def test_the_phantoms_breathing_is_measured_to_a_third_of_a_pixel():
    evidence = segmented().evidence
    for kidney in evidence.kidneys:
        error = evidence.motion_mm(kidney) - phantom().shifts_mm[:, None] * (0, 0, -1)
        assert np.abs(error - error.mean(axis=0)).max() < 2.5 / 3


def test_equations_9_and_10_by_hand():
    expected = [1 / 31, 2 / 32, 16 / 32, 30 / 32, 30 / 31]
    assert label_probability(np.array([0, 1, 15, 29, 30]), 30) == pytest.approx(expected)


@given(st.floats(0, 360), st.floats(0.7, 1.5), st.booleans())
def test_the_prior_registers_to_any_affine_copy_of_its_shape(degrees, stretch, mirrored):
    bean = np.pad(phantom(size=192).labels[0, 0, 55:135, 25:90] == 1, 25)
    copy = ndimage.rotate(ndimage.zoom(bean * 1.0, (stretch, 1), order=1), degrees, order=1) > 0.5
    copy = copy[:, ::-1] if mirrored else copy
    assert dice(ShapePrior.build([bean] * 5).registered_to(copy, (1, 1)) > 0.5, copy) > 0.95


@pytest.mark.parametrize("dimensions", [2, 3])
def test_the_bundled_prior_fits_a_kidney_better_than_a_ring(dimensions):
    prior = load_model().priors[dimensions]
    kidney = phantom(slices=1 if dimensions == 2 else 21, size=96).labels[0].squeeze() == 1
    ring = kidney & ~ndimage.binary_erosion(kidney, iterations=2)
    fits = [
        dice(prior.registered_to(mask, [4] * dimensions) > 0.5, mask) for mask in (kidney, ring)
    ]
    assert prior.shapes == 30
    assert fits[0] > 0.88 > 0.75 > fits[1]


@given(*[st.integers(1, 70)] * 4)
def test_resizing_in_bands_equals_the_whole_matrices(rows, columns, new_rows, new_columns):
    images = np.random.default_rng(0).random((2, rows, columns), np.float32)
    whole = resize_matrix(rows, new_rows) @ images @ resize_matrix(columns, new_columns).T
    assert np.allclose(resize(images, (new_rows, new_columns)), whole, atol=1e-5)
