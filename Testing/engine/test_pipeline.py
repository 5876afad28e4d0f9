from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import kidney_unls
from benchmarks.patients import patients, tally
from kidney_unls import Series, Settings, segment
from kidney_unls.core.arrays import dice
from kidney_unls.core.flags import Flag
from kidney_unls.io.evidence import dump_evidence, load_evidence
from kidney_unls.outlining import settle
from support import (
    agreement,
    data,
    dead_percent,
    phantom,
    real,
    reordered,
    score,
    segmented,
    segmented_real,
    series_path,
)


@pytest.mark.parametrize("method", ["unls", "paper", "network"])
def test_each_method_outlines_the_phantom(method):
    result = segment(phantom().series, Settings(method=method))
    assert agreement(result.labels, phantom().labels) > 0.9


def test_blas_has_one_thread_during_a_call_and_the_callers_number_after_it():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    during = set()
    with threadpool_limits(2, "blas"):
        segment(phantom().series, progress=lambda *_: during.update(threads()))
        assert (during, threads()) == ({1}, {2})


@pytest.mark.parametrize(
    ("case", "least"), [("pisa", 0.96), ("volunteer3d", 0.953), ("graft_ct", 0.982)]
)
def test_real_series(case, least):
    result = segmented_real(case)
    assert score(result.labels, real(case)[1])["dice"] > least
    assert case == "graft_ct" or not result.evidence.flags


def test_nothing_is_labelled_where_there_is_no_kidney():
    assert not segment(kidney_unls.read_series(series_path("no_kidney"))).labels.any()
    volume, _ = real("volunteer3d")
    for k in (0, 1, 2, 24, 25):
        result = segment(replace(volume, pixels=volume.pixels[::4, k : k + 1], times_s=None))
        if k < 25:
            assert not result.labels.any(), k
    # The last slice grazes the back just behind the kidneys, and can fool it; but not in silence.
    assert {Flag.NO_KIDNEY, Flag.ONE_NATIVE} & set(result.evidence.series_flags)


@pytest.mark.parametrize("value", [0, 7])
def test_a_blank_series_has_no_kidney(value):
    blank = replace(phantom().series, pixels=np.full_like(phantom().series.pixels, value))
    evidence = segment(blank).evidence
    assert (evidence.found, evidence.series_flags) == ("No kidney was found.", (Flag.NO_KIDNEY,))


@pytest.mark.parametrize(("order", "flips"), [((0, 1, 2), (0, 0, 1)), ((2, 0, 1), (1, 1, 0))])
def test_sides_do_not_depend_on_storage_order(order, flips):
    series = phantom().series
    expected = reordered(replace(series, pixels=segmented().labels), order, flips).pixels
    assert np.array_equal(segment(reordered(series, order, flips)).labels, expected)


@pytest.mark.parametrize("x", [-400, 400])
@pytest.mark.parametrize(
    ("columns", "label"), [(slice(0, 265), 1), (slice(245, 512), 2), (slice(0, 512), None)]
)
def test_sides_come_from_the_midline_not_the_sign_of_x(x, columns, label):
    series, _ = real("pisa")
    affine = series.affine.copy()
    affine[0, 3] += x
    result = segment(Series(series.pixels[::3, ..., columns], affine))
    assert [kidney.label for kidney in result.evidence.kidneys] == ([label] if label else [1, 2])
    assert (
        label or np.nonzero(result.labels == 1)[3].mean() < np.nonzero(result.labels == 2)[3].mean()
    )


def test_the_side_of_a_sagittal_slice_is_flagged():
    sagittal = phantom().series.affine[[1, 0, 2, 3]]
    evidence = segment(Series(phantom().series.pixels[..., :72], sagittal)).evidence
    assert len(evidence.kidneys) == 1
    assert Flag.SIDE_UNKNOWN in evidence.kidneys[0].flags
    assert evidence.kidneys[0].side is None


def test_the_intensity_scale_does_not_matter():
    series = phantom().series
    rescaled = replace(series, pixels=series.pixels * np.float32(1e-4) - 3)
    assert agreement(segment(rescaled).labels, segmented().labels) > 0.995


def test_a_ruined_frame_is_flagged_and_no_other():
    pixels = phantom().series.pixels.copy()
    pixels[9] = np.roll(pixels[9], 40, axis=1)
    assert segment(replace(phantom().series, pixels=pixels)).evidence.doubtful_frames == [9]


@pytest.mark.parametrize(("case", "every", "least"), [("pisa", 1, 0.95), ("volunteer3d", 6, 0.93)])
def test_a_body_of_a_newborns_size(case, every, least):
    series, reference = (
        Series(one.pixels[::every], one.affine * (0.4, 0.4, 0.4, 1)) for one in real(case)
    )
    assert score(segment(series).labels, reference)["dice"] > least


def test_a_childs_result_is_in_real_millimetres_and_can_be_stored_and_corrected():
    adult = phantom()
    series = replace(adult.series, affine=adult.series.affine * (0.5, 0.5, 0.5, 1))
    result = segment(series)
    evidence = load_evidence(dump_evidence(result.evidence))
    assert evidence.scale < 0.7
    assert np.array_equal(settle(evidence).labels, result.labels)
    error = evidence.motion_mm(evidence.kidneys[0])[:, 2] + 0.5 * adult.shifts_mm
    assert np.ptp(error) < 1
    again = kidney_unls.correct(series, kidney_unls.remove_kidney(result, 1), 8, adult.labels[8])
    assert agreement(again.labels, adult.labels) > 0.9


def test_what_may_hide_a_kidney_is_flagged():
    series, rng = phantom().series, np.random.default_rng(0)
    noisy = replace(series, pixels=np.abs(series.pixels + rng.normal(0, 400, series.pixels.shape)))
    assert Flag.NOISY in segment(noisy).evidence.series_flags
    one_sided = series.pixels.copy()
    one_sided[:, :, 40:100, 85:120] = 250
    flags = segment(replace(series, pixels=one_sided)).evidence.flags
    # Either nothing is outlined there, or what is, is doubted.
    assert {(one.flag, one.label) for one in flags} & {
        (Flag.ONE_NATIVE, None),
        (Flag.MAY_BE_NO_KIDNEY, 2),
    }


@pytest.mark.parametrize("slices", [1, 24], ids=["slice", "volume"])
def test_a_grafts_dead_pole_is_outlined_and_measured(slices):
    truth = phantom(frames=40, slices=slices, graft=True, infarcted=3, protocol=True)
    result = segment(truth.series)
    assert np.mean(result.labels[0][truth.tissues == 4] == 3) > 0.75
    numbers = kidney_unls.measure_function(truth.series, result).numbers
    share = dead_percent(truth, 3)
    assert numbers["kidneys"]["transplant"]["nonenhancing_percent"] == pytest.approx(share, abs=8)
    assert "nonenhancing" in [flag["code"] for flag in numbers["flags"]]


def test_a_graft_is_told_from_native_kidneys_beside_it():
    result = segmented_real("graft_ct")
    organs = kidney_unls.read_series(data("dce/graft_ct/organs.nii.gz"), third_axis="space").pixels
    # The native kidneys hold about 10 mL each: either may be missed or mistaken, but not in silence.
    found = {kidney.label for kidney in result.evidence.kidneys}
    assert 3 in found
    doubted = {one.label for one in result.evidence.flags}
    for label in found - {3}:
        assert dice(result.labels == label, organs == label + 1) > 0.4 or label in doubted
    assert found == {1, 2, 3} or result.evidence.series_flags


@pytest.mark.parametrize(
    ("order", "spacing"),
    [((1, 0, 2), (3, 1, 1)), ((2, 0, 1), (1, 1, 3))],
    ids=["axial", "sagittal"],
)
def test_thick_slices_in_other_planes(order, spacing):
    volume = phantom(slices=34, size=144, frames=10)
    thinned = (
        slice(3, 10, 3),
        slice(None),
        slice(None, None, spacing[0]),
        slice(None, None, spacing[2]),
    )
    deeper = ((0, 0), (9, 9), (0, 0), (0, 0))  # or it would be shown as coronal slices
    affine = volume.series.affine * (spacing[2], spacing[0], 1, 1)
    series, truth = (
        reordered(Series(np.pad(one[thinned], deeper), affine), order, (0, 0, 0))
        for one in (volume.series.pixels, volume.labels)
    )
    result = segment(series)
    assert result.evidence.grid.slice_axis == 0
    assert agreement(result.labels, truth.pixels) > 0.8


@pytest.mark.parametrize("subject", ["05", "12", "21", "26"])
def test_nothing_in_the_pelvis_is_taken_for_a_kidney(subject):
    """The networks never saw these CTs. The classifier was fitted on views of them."""
    ct = kidney_unls.read_series(data(f"train/ct_btcv/{subject}/image.nii.gz"))
    result = segment(ct)
    assert [kidney.label for kidney in result.evidence.kidneys] == [1, 2]
    below = np.nonzero(result.labels)[1].min() - 3
    pelvis = segment(replace(ct, pixels=ct.pixels[:, :below]))
    assert not pelvis.labels.any()


def test_real_patients_are_found_and_no_fault_is_silent():
    total = sum((tally(segment(series), truth)[0] for _, series, truth in patients()), Counter())
    assert total["good"] >= 15
    assert total["false"] <= 1  # an infant's outline that is half kidney
    assert total["faults without a flag"] == 0


@pytest.mark.parametrize(
    ("columns", "known", "labels", "flag"),
    [
        (slice(0, 72), "auto", [1], Flag.ONE_NATIVE),
        (slice(0, 72), "native", [1], Flag.ONE_NATIVE),
        (slice(0, 72), "transplant", [3], None),
        (slice(None), "native", [1, 2], None),
        (slice(None), "both", [1, 2], Flag.NO_TRANSPLANT),
    ],
)
def test_what_the_patient_is_known_to_have(columns, known, labels, flag):
    series = Series(phantom().series.pixels[::3, ..., columns], phantom().series.affine)
    evidence = segment(series, Settings(kidneys=known)).evidence
    assert [kidney.label for kidney in evidence.kidneys] == labels
    assert evidence.series_flags == ((flag,) if flag else ())


def test_frames_without_a_map_follow_the_kidney_and_a_ruined_one_is_still_flagged():
    long = phantom(frames=60)
    pixels = long.series.pixels.copy()
    pixels[41] = np.roll(pixels[41], 40, axis=1)
    result = segment(replace(long.series, pixels=pixels))
    assert result.evidence.doubtful_frames == [41]
    assert min(map(agreement, *(np.delete(one.labels, 41, 0) for one in (result, long)))) > 0.94


def test_bowel_in_front_of_a_kidney_is_left_out():
    """The two kidneys of this volunteer are about equally large."""
    series, _ = real("volunteer3d")
    labels = segment(Series(series.pixels[::6], series.affine)).labels
    assert (labels == 2).sum() < 1.3 * (labels == 1).sum()
