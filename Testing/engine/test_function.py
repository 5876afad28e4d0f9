import csv
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import ndimage

from kidney_unls import (
    ReadError,
    Series,
    analyse_curves,
    measure_function,
    read_curves,
    read_series,
    remove_kidney,
    segment,
)
from kidney_unls.function.analysis import Acquisition
from kidney_unls.function.curves import Curves
from kidney_unls.function.kinetics import (
    arrival_frame,
    baseline_of,
    concentration,
    dispersed,
    integral,
    patlak,
)
from kidney_unls.function.regions import ARTERY
from support import data, phantom, real, segmented

TIMES = np.arange(0, 200, 2.0)
SINCE = np.maximum(TIMES - 19, 0)
BLOOD = (SINCE / 6) ** 3 * np.exp(3 - SINCE / 2) + 0.3 * (1 - np.exp(-((SINCE / 14) ** 2)))
VOLUMES = {"right": 150.0, "left": 100.0}
LONG_VOLUME = {"frames": 50, "slices": 21, "size": 128}


def tissue(uptake_per_s):
    plasma = dispersed(TIMES, BLOOD, 4)
    filtered = uptake_per_s * integral(TIMES, plasma)
    return 0.3 * plasma + filtered - np.interp(TIMES - 100, TIMES, filtered)


def curves(frames=slice(None), **changes):
    signals = {
        "artery": 80 * (1 + 9 * BLOOD),
        "right": 100 * (1 + 9 * tissue(0.01)),
        "left": 60 * (1 + 9 * tissue(0.005)),
    }
    signals = {
        name: signal[frames] for name, signal in (signals | changes).items() if signal is not None
    }
    return Curves(len(TIMES[frames]), TIMES[frames] - TIMES[frames][0], signals)


def table(name):
    with data(f"curves/{name}").open(encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))


def numbers(text):
    return np.array(text.split(), float)


@cache
def measured(**options):
    return measure_function(phantom(**options).series, segmented(**options))


def test_patlak_meets_osipis_tolerances():
    for case in table("osipi/patlak_sd_0.02_delay_0.csv"):
        fit = patlak(*(numbers(case[name]) for name in ("t", "C_t", "cp_aif")))
        assert abs(fit.vascular_share - float(case["vp"])) <= 0.025
        assert abs(60 * fit.slope_per_s - float(case["ps"])) <= 0.005 + 0.1 * float(case["ps"])


def test_concentration_meets_osipis_tolerances():
    for case in table("osipi/SI2Conc_data.csv"):
        signal = numbers(case["s"])
        settings = dict(
            zip(
                ("flip_deg", "tr_s", "t1_s", "relaxivity"),
                (float(case[n]) for n in ("FA", "TR", "T1base", "r1")),
                strict=True,
            )
        )
        found = concentration(signal, baseline_of(signal, int(case["numbaselinepts"])), **settings)
        assert np.allclose(found, numbers(case["conc"]), 1e-5, 1e-5)


def test_every_real_renography_gets_a_split():
    errors = []
    for study in table("kruk/studies.csv"):
        volumes = {side: float(study[f"{side}_volume_ml"]) for side in VOLUMES}
        split = analyse_curves(read_curves(data(f"curves/kruk/{study['study']}.csv")), volumes)[
            "split_percent"
        ]
        right, left = (float(study[f"{side}_isotope_gfr_ml_min"]) for side in VOLUMES)
        errors.append(abs(split["right"] - 100 * right / (right + left)))
    assert len(errors) == 78
    assert np.mean(errors) < 7


def test_splits_by_hand_despite_coil_shading_and_late_outflow():
    found = analyse_curves(curves(), VOLUMES)
    assert found["split_by_volume_percent"]["right"] == pytest.approx(60)
    assert found["split_by_slope_percent"]["right"] == pytest.approx(200 / 3, abs=0.1)
    assert found["split_percent"]["right"] == pytest.approx(75, abs=0.1)
    assert found["kidneys"]["right"]["patlak_slope_per_min"] == pytest.approx(0.6, rel=0.01)


def test_renogram_numbers_by_hand():
    percent = np.interp(TIMES, (20, 30, 60, 120), (0, 100, 160, 80))
    signal = 200 * (1 + percent / 100)
    parts = {
        "right_cortex": signal,
        "right_medulla": np.full(100, 260.0),
        "right_collecting": 50 + 9 * np.maximum(TIMES - 130, 0).clip(0, 20),
    }
    found = analyse_curves(curves(right=signal, artery=None, left=None, **parts), {})["kidneys"][
        "right"
    ]
    expected = {
        "arrival_s": 22,
        "time_to_peak_s": 38,
        "peak_enhancement_percent": 160,
        "upslope_percent_per_s": 10,
        "cortex_medulla_ratio": 2,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert found["area_percent_s"] == pytest.approx(480 + 3900 + 52 * (160 - 26 * 4 / 3))
    assert found["washout_percent"] == pytest.approx(50, abs=1.1)
    assert found["collecting_arrival_s"] == pytest.approx(132, abs=2)


def test_real_times_are_used_not_frame_numbers():
    uneven = np.r_[0:30, 30:100:4]
    slope = analyse_curves(curves(uneven), VOLUMES)["kidneys"]["right"]["patlak_slope_per_min"]
    assert slope == pytest.approx(0.6, rel=0.02)


def test_enhanced_frames_stay_out_of_the_baseline():
    assert analyse_curves(curves(), VOLUMES, baseline_frames=30)["baseline_frames"] == 10


def test_outflow_stays_out_of_the_window():
    early = 50 + 9 * np.clip(TIMES - 88, 0, 30)
    assert analyse_curves(curves(left_collecting=early), VOLUMES)["patlak"]["window_s"][1] <= 94


def test_absolute_gfr_from_a_simulated_scanner():
    def scanner(agent, t1):
        decay = np.exp(-0.004 * (1 / t1 + 4 * agent))
        return 1000 * (1 - decay) / (1 - np.cos(np.radians(15)) * decay)

    signals = curves(
        artery=scanner(0.58 * BLOOD, 1.65), right=scanner(tissue(0.006), 1.2), left=None
    )
    settings = Acquisition(flip_deg=15, tr_s=0.004, kidney_t1_s=1.2)
    found = analyse_curves(signals, {"right": 150}, acquisition=settings)["kidneys"]["right"]
    assert found["gfr_ml_min_research_only"] == pytest.approx(0.006 * 60 * 150, rel=0.03)


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        (replace(curves(), times_s=None), "times are unknown"),
        (curves(slice(12, None)), "baseline|artery"),
        (curves(slice(30)), "too short"),
        (curves(artery=None), "artery"),
        (curves(artery=np.full(100, 80.0)), "artery"),
        (
            curves(right=np.full(100, 80.0), left=np.random.default_rng(0).normal(80, 1, 100)),
            "does not fit",
        ),
    ],
)
def test_an_unsupported_split_gives_its_reason(given, reason):
    found = analyse_curves(given, VOLUMES)
    assert any(part in found["split_percent"]["reason"] for part in reason.split("|"))
    assert "reason" in found["kidneys"]["right"]["patlak_slope_per_min"]


@pytest.mark.parametrize(
    "options",
    [{"uptake_per_min": (0.6, 0.3)}, {"uptake_per_min": (0.5, 0.5), "pelvis_mm": (4, 13)}],
    ids=["unequal", "dilated"],
)
def test_from_breathing_images_to_the_known_split(options):
    truth, found = phantom(**LONG_VOLUME, **options), measured(**LONG_VOLUME, **options).numbers
    right, left = np.multiply(options["uptake_per_min"], list(truth.parenchyma_ml.values()))
    assert found["split_percent"]["right"] == pytest.approx(100 * right / (right + left), abs=2)
    for label, kidney in enumerate(found["kidneys"].values(), 1):
        curve, times = truth.curves[label], truth.series.times_s
        assert kidney["time_to_peak_s"] == pytest.approx(
            times[curve.argmax()] - times[arrival_frame(curve)], abs=3
        )
        assert kidney["parenchyma_ml"] == pytest.approx(truth.parenchyma_ml[label], rel=0.15)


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
    series, _ = real("pisa")
    found = measure_function(series, segment(series))
    aorta = read_series(data("dce/pisa/aorta_frame12.nii.gz")).pixels[0] > 0
    assert (
        np.corrcoef(found.curves.signals["artery"], series.pixels[:, aorta].mean(axis=1))[0, 1]
        > 0.98
    )
    assert "too short" in found.numbers["patlak"]["reason"]
    assert found.numbers["kidneys"]["left"]["cortex_medulla_ratio"] > 1.2


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: (
            text.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode("utf-8-sig")
        ),
        lambda text: ("Renogram, März\n\n" + text.upper() + ",,,\n").encode("cp1252"),
        lambda text: text.replace(",", "\t").replace("time_s", "Time (s)").encode("utf-16"),
    ],
)
def test_curves_after_a_spreadsheet(tmp_path, resave):
    (tmp_path / "c.csv").write_bytes(resave(curves().to_csv()))
    found = read_curves(tmp_path / "c.csv")
    assert found.times_s == pytest.approx(TIMES)
    assert found.signals["left"] == pytest.approx(curves().signals["left"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time_s,right\n0,1\n1,n/a\n", "line 3 has no number under right"),
        ("time_s,right\n0,1\n#N/A,2\n", "line 3 has no number under time_s"),
        ("time_s;right\n0;1,234\n", "may be decimal"),
        ("time_s,right\n0,1\n0,2\n", "repeats"),
        ("time,right\n0,1\n", "time_s"),
    ],
)
def test_unclear_curves_are_refused(tmp_path, text, cause):
    (tmp_path / "c.csv").write_text(text)
    with pytest.raises(ReadError, match=cause):
        read_curves(tmp_path / "c.csv")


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
