"""From images to regions, curves and numbers."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from benchmarks.tissues import with_dead_pole
from kidney_unls import Series, measure_function, read_series, relabel, remove_kidney, segment
from kidney_unls.core.arrays import dice
from kidney_unls.core.labels import KEYS
from kidney_unls.function.anatomy import length_mm
from kidney_unls.function.bolus import arrival_frame
from kidney_unls.function.measurement import Missing
from kidney_unls.function.regions import ARTERY
from kidney_unls.function.wording import drainage_text, headline
from kidney_unls.motion.compensation import align, motion_corrected
from support import data, phantom, real, segmented, segmented_real

VOLUME = {"frames": 42, "step_s": 4, "slices": 14, "size": 96, "protocol": True}


@cache
def measured(**options):
    return measure_function(phantom(**options).series, segmented(**options))


def outlined(case):
    return real(case)[0], segmented_real(case)


def remeasured(series, result, **changes):
    """With other pixels or times under the same outlines."""
    evidence = replace(result.evidence, images=None)
    return measure_function(replace(series, **changes), replace(result, evidence=evidence))


def codes(function):
    return {(flag["code"], flag["kidney"]) for flag in function.numbers["flags"]}


@pytest.mark.parametrize(
    "options",
    [
        {"uptake_per_min": (0.3, 0.7)},
        {"uptake_per_min": (0.6, 0.4), "pelvis_mm": (4, 13), "obstructed": 2},
    ],
    ids=["unequal", "obstructed"],
)
def test_from_breathing_images_to_the_known_split(options):
    truth, function = phantom(**VOLUME, **options), measured(**VOLUME, **options)
    found, times = function.numbers, truth.series.times_s
    right, left = np.multiply(options["uptake_per_min"], list(truth.parenchyma_ml.values()))
    share = 100 * right / (right + left)
    assert found["split_percent"]["right"] == pytest.approx(share, abs=2.5)
    assert abs(found["split_by_volume_percent"]["right"] - share) > 7
    for label, kidney in enumerate(found["kidneys"].values(), 1):
        assert kidney["parenchyma_ml"] == pytest.approx(truth.parenchyma_ml[label], rel=0.17)
        assert kidney["cortex_ml"] + kidney["medulla_ml"] == pytest.approx(kidney["parenchyma_ml"])
        assert kidney["length_mm"] == pytest.approx(110, abs=7.5)  # a pixel at each pole
        assert length_mm(truth.labels[0] == label, truth.series.spacing) == pytest.approx(
            110, rel=0.03
        )
        assert kidney["nonenhancing_percent"] < 5
        inside = np.isin(function.regions, (3 * label - 2, 3 * label - 1))
        assert len(function.maps) == 3
        for key, values in function.maps.items():
            assert values[inside].mean() == pytest.approx(kidney[key], rel=0.1)
    healthy, curve = found["kidneys"]["right"], truth.curves[1]
    assert healthy["tubular_time_to_peak_s"] == pytest.approx(
        times[10 + curve[10:].argmax()] - times[arrival_frame(curve)], abs=4
    )
    assert healthy["calyceal_transit_s"] == pytest.approx(112, abs=4)
    blocked = {("no_excretion", "left"), ("slow_transit", "left")}
    assert codes(function) == (blocked if "obstructed" in options else set())


def test_compartments_and_the_artery_lie_where_they_were_drawn():
    options = {"frames": 60, "breathing_mm": 0}
    truth, function = phantom(**options), measured(**options)
    parts = np.where(function.regions % ARTERY > 0, (function.regions + 2) % 3 + 1, 0)
    assert [
        dice(parts == n, truth.tissues == n) > least
        for n, least in ((1, 0.85), (2, 0.85), (3, 0.7))
    ] == [True] * 3
    assert set(np.unique(function.regions[..., :72])) == {0, 1, 2, 3}
    assert (
        truth.series.pixels[7][function.regions == ARTERY].min()
        > 0.8 * truth.series.pixels[7].max()
    )


def test_contrast_that_only_lines_a_dilated_pelvis_is_excretion():
    options = {"frames": 60, "breathing_mm": 0, "pelvis_mm": (4, 15), "obstructed": 2}
    truth = phantom(**options)
    pixels, pelvis = truth.series.pixels.copy(), (truth.tissues == 3) & (truth.labels[0] == 2)
    pixels[50:, pelvis & (np.arange(144)[:, None] > 73)] += 1400
    own = remeasured(truth.series, segmented(**options), pixels=pixels).numbers["kidneys"]["left"]
    assert own["collecting_arrival_s"] == pytest.approx(150, abs=3)
    assert own["pelvis_cm2"] == pytest.approx(pelvis.sum() * 0.25**2, rel=0.15)


def test_suppressed_sinus_fat_is_not_collecting_system():
    options = {"frames": 60, "breathing_mm": 0}
    truth = phantom(**options)
    fat = truth.series.pixels[:4].mean(axis=0) * ((truth.labels[0] > 0) & (truth.tissues == 0))
    found = remeasured(truth.series, segmented(**options), pixels=truth.series.pixels - 0.8 * fat)
    assert found.numbers["kidneys"]["right"]["pelvis_cm2"] == pytest.approx(1.2, abs=0.6)


@pytest.mark.parametrize("slower", [2, 3])
def test_pyramids_that_fill_slowly_are_not_called_collecting_system(slower):
    """The first pass keeps its pace, as in tubular necrosis."""
    series = phantom(frames=60, breathing_mm=0).series
    frames = np.minimum(np.arange(60), 10 + (np.arange(60) - 10) / slower).round().astype(int)
    found = remeasured(series, segmented(frames=60, breathing_mm=0), pixels=series.pixels[frames])
    for kidney in found.numbers["kidneys"].values():
        assert kidney["pelvis_cm2"] < 0.05 * kidney["whole_cm2"]
        assert "No excretion" in kidney["calyceal_transit_s"]["reason"]


def test_a_real_kidneys_compartments_do_not_depend_on_the_time_scale():
    series, result = outlined("volunteer3d")
    quick, slow = (measure_function(series.with_times(step), result) for step in (2, 6))
    assert np.array_equal(quick.regions, slow.regions)
    for name, kidney in quick.numbers["kidneys"].items():
        assert 0.01 < kidney["pelvis_ml"] / kidney["whole_ml"] < 0.1
        assert kidney["nonenhancing_percent"] < 5
        for key in ("arrival_s", "collecting_arrival_s", "cortex_time_to_peak_s"):
            assert slow.numbers["kidneys"][name][key] == pytest.approx(3 * kidney[key], abs=6)


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        (np.arange(0, 74, 8), "excretion after"),
        (np.arange(4, 74, 8), "excretion after"),
        (np.r_[0:12, 45:74], "urine appears between two frames"),
        (np.arange(16, 74), "there is no baseline"),
        (np.arange(9), "no contrast arrives"),
    ],
    ids=["slow", "one unenhanced frame", "paused", "late", "without contrast"],
)
def test_a_real_scans_gaps_get_true_reasons(frames, expected):
    series, result = outlined("volunteer3d")
    kidneys = tuple(replace(one, motion=one.motion[frames]) for one in result.evidence.kidneys)
    evidence = replace(
        result.evidence, kidneys=kidneys, shape=(len(frames), *series.pixels.shape[1:])
    )
    result = replace(result, labels=result.labels[frames], evidence=evidence)
    found = remeasured(series, result, pixels=series.pixels[frames], times_s=3.0 * frames)
    assert drainage_text(found.numbers, "right").startswith(expected)
    assert ("no_excretion", "right") not in codes(found)


def test_a_real_subtraction_series_and_an_artery_in_the_liver_are_flagged():
    series, result = outlined("volunteer3d")
    found = remeasured(
        series, result, pixels=np.maximum(series.pixels, series.pixels[0]) - series.pixels[0]
    )
    assert codes(found) == {("subtracted", None)}
    assert "subtraction" in found.numbers["kidneys"]["left"]["peak_enhancement_percent"]["reason"]
    regions = np.full(series.pixels.shape[1:], 255, np.uint8)
    result.evidence.grid.upright(regions)[12, 25:32, 25:32] = ARTERY
    found = measure_function(series.with_times(3), result, regions=regions, frame=12)
    assert "not an arterial input function" in found.numbers["split_percent"]["reason"]


def test_a_real_kidney_that_only_accumulates_does_not_excrete():
    series, result = outlined("volunteer3d")
    pixels, left = series.pixels.astype(np.float32), (result.labels == 2).any(axis=0)
    before, early = (pixels[some][:, left].mean(axis=0) for some in (slice(1, 9), slice(16, 24)))
    noise = np.random.default_rng(0).normal(0, 4, (54, left.sum()))
    pixels[20:, left] = (
        early + np.linspace(0, 2, 54)[:, None] * np.maximum(early - before, 0) + noise
    )
    found = remeasured(series.with_times(3), result, pixels=pixels)
    assert ("no_excretion", "left") in codes(found)
    assert found.numbers["kidneys"]["right"]["collecting_arrival_s"] == pytest.approx(111, abs=6)


@pytest.mark.parametrize(
    ("case", "label", "end", "rim_mm"),
    [
        ("volunteer3d", 1, 1, 0),
        ("volunteer3d", 1, -1, 2.5),
        ("pisa", 2, -1, 0),
        ("pisa", 1, 1, 2.5),
    ],
)
def test_a_real_kidneys_dead_pole_is_measured_and_left_out(case, label, end, rim_mm):
    series, result = outlined(case)
    changed, share = with_dead_pole(series, result, label, end, rim_mm)
    healthy, found = measure_function(series, result), remeasured(changed, result)
    before, after = (one.numbers["kidneys"][KEYS[label]] for one in (healthy, found))
    assert after["nonenhancing_percent"] == pytest.approx(share, abs=4)
    size = "parenchyma_cm2" if case == "pisa" else "parenchyma_ml"
    assert after[size] == pytest.approx((1 - share / 100) * before[size], rel=0.1)
    assert codes(found) - codes(healthy) == {("nonenhancing", KEYS[label])}


def test_urine_under_a_thin_rim_is_not_an_infarct():
    options = {"frames": 60, "breathing_mm": 0}
    truth = phantom(**options)
    cavity = ndimage.distance_transform_edt(truth.labels[0] == 2, truth.series.spacing) > 3
    pixels = truth.series.pixels.copy()
    pixels[:, cavity] = pixels[0][truth.tissues == 3].mean()
    result = replace(segmented(**options), labels=truth.labels)
    own = remeasured(truth.series, result, pixels=pixels).numbers["kidneys"]["left"]
    assert own["nonenhancing_percent"] < 5
    assert own["pelvis_cm2"] > 0.5 * own["whole_cm2"]


@cache
def graft(**options):
    """With its true outlines, since finding them is not the matter here."""
    truth = phantom(frames=60, graft=True, protocol=True, **options)
    result = segmented(frames=60, graft=True, protocol=True)
    result = relabel(result, result.evidence.kidneys[0].label, 3)
    return truth, replace(result, labels=truth.labels)


def test_a_graft_with_an_infarct_and_its_iliac_artery():
    truth, result = graft(infarcted=3)
    found = remeasured(truth.series, result)
    own, dead = found.numbers["kidneys"]["transplant"], (truth.tissues == 4).sum()
    assert own["nonenhancing_percent"] == pytest.approx(
        100 * dead / np.isin(truth.tissues, (1, 2, 4)).sum(), abs=5
    )
    assert own["filtration_ml_100ml_min"] == pytest.approx(70 * 0.58, rel=0.15)
    assert own["plasma_flow_ml_100ml_min"] == pytest.approx(290, rel=0.25)
    assert "plasma flow" in headline(found.numbers)
    assert "Split" not in headline(found.numbers)


def test_a_graft_with_no_blood_supply_is_not_a_scan_without_contrast():
    truth, result = graft()
    pixels, inside = (
        truth.series.pixels.copy(),
        ndimage.binary_dilation(truth.labels[0], iterations=2),
    )
    pixels[:, inside] = pixels[np.arange(60) % 5][:, inside]
    own = remeasured(truth.series, result, pixels=pixels).numbers["kidneys"]["transplant"]
    assert (own["nonenhancing_percent"], own["parenchyma_cm2"]) == (100, 0)


def test_the_ureter_gives_the_renal_transit_time():
    series, result = phantom(frames=60).series, segmented(frames=60)
    assert (
        "No ureter" in measured(frames=60).numbers["kidneys"]["right"]["renal_transit_s"]["reason"]
    )
    pixels = series.pixels.copy()
    pixels[52:, 0, 85:110, 48:51] = 900
    found = remeasured(series, result, pixels=pixels).numbers["kidneys"]
    assert found["right"]["renal_transit_s"] == pytest.approx(52 * 3 - 18, abs=3)
    assert "reason" in found["left"]["renal_transit_s"]


def test_one_volume_without_contrast_has_its_size():
    truth = phantom(slices=21, size=96)
    one = Series(truth.series.pixels[:1], truth.series.affine)
    own = measure_function(one, segment(one)).numbers["kidneys"]["left"]
    voxel_ml = np.prod(one.spacing) / 1000
    assert own["whole_ml"] == pytest.approx((truth.labels[0] == 2).sum() * voxel_ml, rel=0.15)
    assert own["length_mm"] == pytest.approx(110, rel=0.06)
    assert "reason" in own["parenchyma_ml"]


def test_unmeasurable_and_blank_frames_stay_out():
    series, result, clean = phantom(frames=60).series, segmented(frames=60), measured(frames=60)
    pixels = series.pixels.copy()
    pixels[2] = 0
    pixels[50:] *= 3
    found = remeasured(
        series, result, pixels=pixels, unmeasurable_frames=dict.fromkeys(range(50, 60), "gain")
    )
    assert found.curves.frames == 50
    assert codes(found) == {("unmeasurable_frames", None), ("blank_frames", None)}
    for key in ("area_percent_s", "parenchyma_cm2", "patlak_slope_per_min"):
        values = [one.numbers["kidneys"]["right"][key] for one in (found, clean)]
        assert values[0] == pytest.approx(values[1], rel=0.07)


def test_a_series_with_no_measurable_frame_keeps_its_sizes():
    found = remeasured(
        phantom().series, segmented(), unmeasurable_frames=dict.fromkeys(range(14), "gain")
    )
    assert found.numbers["kidneys"]["left"]["length_mm"] == pytest.approx(110, rel=0.05)
    assert codes(found) == {("unmeasurable_frames", None)}


def test_the_artery_comes_from_its_own_slice_if_there_is_one():
    series, clean = phantom(frames=60).series, measured(frames=60)
    aorta = Series(series.pixels[:, :, :40, 60:100], series.affine, series.times_s)
    pixels = series.pixels.copy()
    pixels[:, :, :45, 70:90] = pixels[:1, :, :45, 70:90]
    assert "artery" not in remeasured(series, segmented(frames=60), pixels=pixels).curves.signals
    found = remeasured(series, segmented(frames=60), pixels=pixels, arterial_slice=aorta)
    assert found.numbers["kidneys"]["right"]["patlak_slope_per_min"] == pytest.approx(
        clean.numbers["kidneys"]["right"]["patlak_slope_per_min"], rel=0.07
    )


def test_a_few_bright_pixels_are_not_an_artery_and_inflow_is_avoided():
    series, result = phantom(frames=60).series, segmented(frames=60)
    pixels, blood = series.pixels.copy(), measured(frames=60).curves.signals["artery"]
    pixels[:, :, :45, 70:90] = pixels[:1, :, :45, 70:90]
    pixels[:, 0, 70:72, 80:82] = 2 * blood[:, None, None]
    assert "artery" not in remeasured(series, result, pixels=pixels).curves.signals
    pixels[:, 0, 30:110, 68:76] = blood[:, None, None] + np.linspace(200, -200, 80).clip(0)[:, None]
    assert remeasured(series, result, pixels=pixels).curves.signals["artery"] == pytest.approx(
        blood, rel=0.1
    )


@given(st.lists(st.floats(-12, 12, width=16), min_size=3, max_size=3), st.sampled_from([1, 5]))
def test_alignment_is_linear_interpolation(shift, slices):
    frame, box = np.random.default_rng(0).random((slices, 9, 8)), np.s_[0:slices, 2:7, 3:8]
    expected = ndimage.shift(frame, np.negative(shift), order=1, mode="nearest")[box]
    assert align(frame[None], np.array([shift]), box)[0] == pytest.approx(expected, abs=1e-5)


def test_motion_correction_holds_each_kidney_still():
    truth = phantom(frames=60)
    corrected, rim = motion_corrected(truth.series, segmented(frames=60)), truth.labels[0] > 0
    late = slice(20, 30)
    assert (
        corrected[late][:, rim].std(axis=0).mean()
        < 0.6 * truth.series.pixels[late][:, rim].std(axis=0).mean()
    )
    assert corrected[0] == pytest.approx(truth.series.pixels[0], abs=0.1)


def test_a_slice_has_an_area_and_no_headline():
    found = measured(frames=60).numbers
    assert found["kidneys"]["left"]["parenchyma_cm2"] == pytest.approx(38, rel=0.2)
    assert "single slice" in found["kidneys"]["left"]["parenchyma_ml"]["reason"]
    assert "single slice" in found["split_percent"]["reason"]


def test_curves_are_in_scanner_units_from_one_region_that_moves():
    series, result = phantom(frames=60).series, segmented(frames=60)
    signal = measured(frames=60).curves.signals["right"]
    assert signal == pytest.approx(phantom(frames=60).curves[1], rel=0.12)
    swollen = result.labels.copy()
    swollen[8:16][ndimage.binary_dilation(swollen[8:16] == 1, np.ones((1, 1, 7, 7)))] = 1
    assert measure_function(series, replace(result, labels=swollen)).curves.signals[
        "right"
    ] == pytest.approx(signal, rel=0.02)


def test_a_cut_kidney_has_no_volume_and_a_missed_one_no_share():
    series = phantom(slices=21, size=96).series
    cut = replace(series, pixels=series.pixels[:, :12])
    assert (
        "cuts through"
        in measure_function(cut, segment(cut)).numbers["kidneys"]["right"]["parenchyma_ml"][
            "reason"
        ]
    )
    lone = measure_function(series, remove_kidney(segmented(slices=21, size=96), 2)).numbers
    assert "two kidneys" in lone["split_by_volume_percent"]["reason"]


def test_the_users_artery_replaces_the_found_one():
    series = phantom().series
    regions = np.full(series.pixels.shape[1:], 255, np.uint8)
    regions[0, 5:8, 79:81] = ARTERY
    found = measure_function(series, segmented(), regions=regions, frame=8)
    assert found.curves.signals["artery"] == pytest.approx(
        series.pixels[:, 0, 5:8, 79:81].mean(axis=(1, 2))
    )


def test_pisa_has_an_aorta_and_is_too_short():
    series, result = outlined("pisa")
    found = measure_function(series, result)
    aorta = read_series(data("dce/pisa/aorta_frame12.nii.gz")).pixels[0] > 0
    assert (
        np.corrcoef(found.curves.signals["artery"], series.pixels[:, aorta].mean(axis=1))[0, 1]
        > 0.98
    )
    for kidney in found.numbers["kidneys"].values():
        assert "too short" in kidney["gfr_ml_min_research_only"]["reason"]
        assert kidney["pelvis_cm2"] < 0.05 * kidney["whole_cm2"]
    assert found.numbers["acquisition"]["flip_deg"] == series.protocol.flip_deg
    assert found.numbers["kidneys"]["left"]["cortex_medulla_ratio"] > 1.2


def test_a_scan_that_starts_late_has_no_baseline_and_one_of_a_few_phases_has():
    series = phantom(frames=60).series
    late, phases = (
        Series(series.pixels[some], series.affine, series.times_s[some])
        for some in (slice(12, 40), [0, 9, 25, 50])
    )
    late, phases = (measure_function(one, segment(one)).numbers for one in (late, phases))
    assert "no baseline" in late["baseline_frames"]["reason"]
    assert "reason" in late["kidneys"]["left"]["parenchyma_cm2"]
    assert phases["baseline_frames"] == 1
    assert phases["kidneys"]["left"]["cortex_medulla_ratio"] > 1.3


def test_a_withheld_transit_takes_only_its_own_map_away(monkeypatch):
    def undetermined(_):
        raise Missing("The curve does not determine it.")

    truth, result = graft(infarcted=3)
    whole = remeasured(truth.series, result).maps
    monkeypatch.setattr(
        "kidney_unls.function.filtration.KidneyFit.vascular_transit_s", undetermined
    )
    assert (
        set(remeasured(truth.series, result).maps) == set(whole) - {"vascular_transit_s"} != set()
    )
