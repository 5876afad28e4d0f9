import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kidney_unls.detection.assignment import assign
from kidney_unls.detection.features import Features
from kidney_unls.network.model import load_model
from kidney_unls.training.classifier import fit_choices


def candidate(sureness=3.0, graft=-4.0, right=0.0, x=0.0, z=0.0):
    return Features(
        kidney={"constant": 1, "sureness": sureness},
        graft={"constant": 1, "opinion": graft},
        right={"opinion": right, "beside the body's middle": np.tanh(x)},
        centre=np.array([x, 0, z]),
    )


def assigned(*candidates, kidneys="auto"):
    return assign(candidates, load_model().classifier["assignment"], kidneys)


def test_of_two_native_kidneys_the_one_towards_the_right_is_the_right():
    assert assigned(candidate(x=-1.2), candidate(x=1.2))[0] == (2, 1)


def test_a_false_candidate_takes_no_label_from_a_true_one():
    labels, _ = assigned(candidate(sureness=-1, right=4, x=1.5), candidate(right=4, x=1))
    assert labels == (0, 1)


def test_a_kidney_whose_side_cannot_be_seen_is_kept_and_in_doubt():
    (label,), (by_label,) = assigned(candidate(sureness=1))
    assert label in (1, 2)
    assert by_label[1] == pytest.approx(by_label[2])


def test_knowing_of_a_graft_picks_the_likeliest_and_invents_none():
    native, graft = candidate(right=4, x=1), candidate(graft=-1, x=1, z=-2.5)
    assert assigned(native, graft, kidneys="transplant")[0] == (1, 3)
    assert assigned(candidate(sureness=-2), kidneys="transplant")[0] == (0,)
    assert 3 not in assigned(candidate(graft=4), kidneys="native")[0]


@given(st.lists(st.tuples(*[st.floats(-4, 4)] * 5), max_size=4))
def test_mirroring_the_patient_swaps_the_sides_and_nothing_else(rows):
    labels, plain = assigned(*(candidate(*row) for row in rows))
    _, mirrored = assigned(*(candidate(*np.multiply(row, (1, 1, -1, -1, 1))) for row in rows))
    assert np.allclose(plain, mirrored[:, [0, 2, 1, 3]])
    assert np.allclose(plain.sum(axis=1), 1)
    assert all(labels.count(label) < 2 for label in (1, 2, 3))


def test_the_fit_finds_known_weights():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(2000, 3, 2))
    chosen = (values @ (1.5, -0.7) + rng.gumbel(size=(2000, 3))).argmax(axis=1)
    options = [[{"a": a, "b": b} for a, b in answers] for answers in values]
    weights = fit_choices(list(zip(options, chosen, strict=True)))
    assert weights == pytest.approx({"a": 1.5, "b": -0.7}, abs=0.12)
