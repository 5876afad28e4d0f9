from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from kidney_unls.core.arrays import dice
from kidney_unls.core.errors import KidneyUNLSError
from kidney_unls.level_set import LevelSet, LevelSetParameters, data_force, dirac, energy, heaviside

PAPER = LevelSetParameters()


def ball(shape, centre, radius_mm, spacing=1.0):
    offsets = np.moveaxis(np.indices(shape), 0, -1) - centre
    return np.linalg.norm(offsets * spacing, axis=-1) < radius_mm


def test_the_parameters_are_the_papers():
    assert (PAPER.lambda1, PAPER.lambda2, PAPER.epsilon, PAPER.tau) == (6, 6, 1.5, 0.8)


@pytest.mark.parametrize("value", [0, -1, float("nan")])
def test_a_parameter_must_be_positive(value):
    with pytest.raises(KidneyUNLSError, match="tau"):
        LevelSetParameters(tau=value)


def test_heaviside_and_dirac_by_hand():
    phi = np.array([-2, -1.5, 0, 0.75, 1.5, 2])
    assert heaviside(phi, 1.5) == pytest.approx([0, 0, 0.5, 0.75 + 1 / (2 * np.pi), 1, 1])
    assert dirac(phi, 1.5) == pytest.approx([0, 0, 2 / 3, 1 / 3, 0, 0])


def test_the_force_is_the_difference_of_products():
    assert data_force(np.array(0.9), np.array(0.6)) == pytest.approx(0.9 * 0.6 - 0.1 * 0.4)


def test_energy_by_hand():
    # Length: dirac(0) x 2 = 4/3. Data: half of (0.2 x 0.5 + 0.8 x 0.5), and 0.2 x 0.5.
    found = energy(np.array([[0.0, 2.0]]), np.array(0.8), np.array(0.5), (1, 1), PAPER)
    assert found == pytest.approx(6 * 4 / 3 + 6 * (0.25 + 0.1))


def test_one_step_on_a_flat_function_by_hand():
    # tau x dirac(0) = 8/15 and lambda2 x force = 3; the stiffness, 5, divides by 1 + 8/3.
    solver = LevelSet(np.full((3, 3), 0.5), (1, 1), PAPER)
    solver.phi = np.zeros((3, 3), np.float32)
    solver.step(0.8)
    assert solver.phi == pytest.approx(np.full((3, 3), 1.6 * 3 / 11))


def test_curvature_flattens_a_step_by_hand():
    # The normal saturates at 1, so the curvature is +1 and -1; dirac(0.75) = 1/3.
    solver = LevelSet(np.zeros((1, 2)), (1, 1), PAPER)
    solver.phi = np.array([[-0.75, 0.75]], np.float32)
    solver._normal[1, 0, 0] = 1
    solver.step(0.03)
    change = 0.01 * (6 + 5 * 0.75) / 1.05
    assert solver.phi[0] == pytest.approx([-0.75 + change, 0.75 - change])


@pytest.mark.parametrize("spacing", [(1, 1), (0.5, 1.5), (2, 1, 1)])
@pytest.mark.parametrize(("share", "survives"), [(0.7, False), (1.4, True)])
def test_a_ball_survives_when_its_force_pays_for_its_surface(spacing, share, survives):
    """Surface over volume is dimensions / radius, in millimetres whatever the voxels."""
    shape = tuple(int(32 / size) for size in spacing)
    inside = ball(shape, np.array(shape) / 2, 10, spacing)
    force = np.where(inside, share * len(spacing) / 10, -1)
    assert (LevelSet(force, spacing, PAPER).settle() > 0).any() == survives


@pytest.mark.parametrize(
    ("centre", "radius"),
    [((50, 60), 5), ((50, 60), 45), ((10, 10), 7)],
    ids=["inside", "around", "far"],
)
def test_a_front_travels_from_any_start_to_the_same_outline(centre, radius):
    kidney = ball((110, 110), (50, 60), 14, (0.55, 1)) & ~ball((110, 110), (50, 76), 8)
    force = 2 * ndimage.gaussian_filter(kidney * 1.0, 1.5) - 1
    start = ball(kidney.shape, centre, radius)
    masks = [phi > 0 for phi in LevelSet(force, (1.5, 1.5), PAPER, start).iterates()]
    moved = np.array([(before != after).sum() for before, after in pairwise(masks)])
    assert np.array_equal(masks[0], start)
    assert (moved >= 0.01 * kidney.sum()).sum() >= 20
    assert moved.max() < 0.15 * moved.sum()
    assert dice(masks[-1], LevelSet(force, (1.5, 1.5), PAPER).settle() > 0) > 0.995
    assert dice(masks[-1], kidney) > 0.97


@given(st.integers(0, 999), st.sampled_from([(2.5, 2.5), (1, 3), (5, 2.5, 2.5)]))
def test_any_start_settles_on_the_same_outline(seed, spacing):
    rng = np.random.default_rng(seed)
    shape = (8, 24, 24)[-len(spacing) :]
    field, other = (ndimage.gaussian_filter(rng.normal(size=shape), 3) for _ in range(2))
    force = np.tanh(3 * (field - np.median(field)) / field.std())
    first, second = (
        LevelSet(force, spacing, PAPER, start).settle() > 0 for start in (None, other > 0)
    )
    assert dice(first, second) > 0.99


@given(st.integers(0, 999), st.sampled_from([(2.5, 2.5), (1, 2), (3, 2.5, 2.5)]))
def test_the_solver_lowers_the_papers_energy(seed, spacing):
    rng = np.random.default_rng(seed)
    shape = (12, 32, 32)[-len(spacing) :]
    prior = ndimage.gaussian_filter(ball(shape, np.array(shape) / 2, 14, spacing) * 1.0, 1)
    probability = np.clip(prior + rng.normal(0, 0.6, shape), 0, 1)
    force, start = data_force(probability, prior), ball(shape, rng.uniform(0, shape), 20, spacing)

    def energy_of(inside):
        """Eq. 1 for a sharp outline: the data term, and the length of its voxels' faces."""
        data = np.where(inside, (1 - probability) * (1 - prior), probability * prior).sum()
        slopes = [
            np.diff(inside * 1.0, axis=axis, append=np.take(inside, [-1], axis)) / size
            for axis, size in enumerate(spacing)
        ]
        return PAPER.lambda1 * np.linalg.norm(slopes, axis=0).sum() + PAPER.lambda2 * data

    solver = LevelSet(force, spacing, PAPER, start)
    first, last = solver.phi, solver.settle()
    assert energy(last, probability, prior, spacing, PAPER) < energy(
        first, probability, prior, spacing, PAPER
    )
    rivals = (start, force > 0, ndimage.binary_dilation(last > 0, iterations=2))
    assert energy_of(last > 0) < min(map(energy_of, rivals))


@given(st.floats(1, 20), st.floats(1, 20), st.floats(0.5, 3), st.floats(0.2, 3))
def test_it_converges_for_the_parameters_that_the_panel_allows(lambda1, lambda2, epsilon, tau):
    parameters = LevelSetParameters(lambda1=lambda1, lambda2=lambda2, epsilon=epsilon, tau=tau)
    force = np.where(ball((40, 40), (20, 20), 12), 0.9, -0.9)
    assert np.isfinite(LevelSet(force, (2.5, 2.5), parameters).settle()).all()
