"""Whole exams: what is joined, what is chosen, and what the user is told."""

import json
import pickle
import runpy
import shutil
import zipfile
from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from kidney_unls import ReadError, read_series
from kidney_unls.cli import main
from kidney_unls.io import sources
from kidney_unls.io.inventory import take_inventory
from kidney_unls.io.nifti import write_nifti
from mock_exam import AXIAL, STRAY, Exam, marked, marks
from support import data, phantom

DYNAMIC = {0: 100, 1: 105, 2: 110, 3: 115, 4: 120}
STRAYS = {STRAY + mark: seconds for mark, seconds in DYNAMIC.items()}
GE, PHILIPS = "GE MEDICAL SYSTEMS", "Philips"
AFFINE = np.array([[-4, 0, 0, 30], [0, 0, -6, 8], [0, -4, 0, 20], [0, 0, 0, 1.0]])


@pytest.fixture
def exam(tmp_path):
    return Exam(tmp_path / "exam")


def assert_reads(source, times, **options):
    """`times` are those of the frames marked 0, 1, 2...; or their number, if they are unknown."""
    series = read_series(source, **options)
    assert marks(series) == list(range(times if isinstance(times, int) else len(times)))
    if isinstance(times, int):
        assert series.times_s is None
    else:
        assert series.times_s == pytest.approx(np.subtract(times, times[0]))
    return series


def assert_dynamic(source, **options):
    return assert_reads(source, list(DYNAMIC.values()), **options)


def derived(*words):
    return {"ImageType": ["DERIVED", "PRIMARY", *words]}


def tilted(degrees):
    return (np.cos(np.radians(degrees)), np.sin(np.radians(degrees)), 0, 0, 0, -1)


@pytest.mark.filterwarnings("ignore")
def test_the_twenty_shared_exams(tmp_path):
    script = runpy.run_path(str(data("../exams.py")))
    verdicts = script["verdicts"](script, tmp_path / "exams")
    assert len(verdicts) >= 20
    assert {name: wrong for name, wrong in verdicts.items() if wrong} == {}


BESIDE = {  # acquired with the DCE, on its grid, and as many frames long
    "Siemens phase": ("dyn", {"ImageType": ["ORIGINAL", "PRIMARY", "P"]}),
    "Philips real part": ("dyn", {"ImageType": ["ORIGINAL", "PRIMARY", "R_FFE", "R", "FFE"]}),
    "GE imaginary part": ("dyn", {"Manufacturer": GE, "private": {0x0043102F: ("SS", 3)}}),
    "untyped private tag": ("dyn", {"Manufacturer": GE, "private": {0x0043102F: ("UN", b"\1\0")}}),
    "subtraction": ("dyn", derived("M", "SUB")),
    "subtraction by name": ("dyn_SUB", {}),
    "enhanced subtraction": ("dyn", {**derived("T1", "SUBTRACTION"), "enhanced": True}),
    "motion correction": ("dyn_MOCO", {}),
    "processed copy": ("dyn", derived("PROCESSED")),
    "uncorrected distortion": ("dyn_ND", {"ImageType": ["ORIGINAL", "PRIMARY", "M", "ND"]}),
    "fat by name": ("FAT: dyn", {}),
    "reformat": ("dyn", {**derived("REFORMATTED"), "plane": AXIAL}),
    "unnamed projection": ("dyn", {**derived("OTHER"), "slices": 1}),
    "BOLD": ("oxygen", {"EchoTime": 30}),
    "Siemens diffusion": ("x", {"private": lambda n: {0x0019100C: ("IS", 200 * (n // 2))}}),
    "Philips diffusion": ("x", {"Manufacturer": PHILIPS, "private": {0x20011003: ("FL", 800)}}),
    "mosaic": ("x", {"ImageType": ["ORIGINAL", "PRIMARY", "DIFFUSION", "MOSAIC"], "slices": 1}),
    "no geometry": ("dyn_MIP", {"ImagePositionPatient": None, "slices": 1}),
    "report": ("x", {"SOPClassUID": "1.2.840.10008.5.1.4.1.1.88.22"}),
}


@pytest.mark.parametrize("kind", BESIDE)
def test_what_lies_beside_the_dce_is_left_out_with_a_reason(exam, kind):
    exam.add(7, "dyn", DYNAMIC)
    exam.add(6, BESIDE[kind][0], STRAYS, **BESIDE[kind][1])
    entries = assert_dynamic(exam.folder).account.entries
    assert {(one.series_numbers, one.use, bool(one.reason)) for one in entries} == {
        ((7,), "used", False),
        ((6,), "left out", True),
    }


@pytest.mark.parametrize(
    "parts",
    [
        [("x", derived("DIXON", one)) for one in ("WATER", "FAT", "IN_PHASE", "OUT_PHASE")],
        [("x", derived(one, one, "DERIVED")) for one in ("W", "F", "IP", "OP")],
        [(f"vibe_{one}", {}) for one in ("W", "F", "in", "opp")],
    ],
    ids=["GE", "Philips", "by name"],
)
def test_dixon_water_is_joined_across_phases(exam, parts):
    for phase, seconds in enumerate((0, 40, 180)):
        for n, (name, changes) in enumerate(parts):
            exam.add(20 + 4 * phase - n, name, {phase + STRAY * (n > 0): seconds}, **changes)
    assert_reads(exam.folder, [0, 40, 180])


@settings(max_examples=12, phases=[Phase.generate])
@given(
    st.lists(
        st.tuples(st.integers(1, 3), st.integers(8, 200), st.floats(-3, 3), st.booleans()),
        min_size=2,
        max_size=4,
    ),
    st.sampled_from([30_000, 86_390]),
    st.randoms(),
)
def test_phases_are_joined_in_time_order(tmp_path_factory, phases, start_s, random):
    exam, times = Exam(tmp_path_factory.mktemp("exam"), start_s), [0]
    numbers = random.sample(range(1, 99), len(phases))
    for number, (frames, pause, change, enhanced) in zip(numbers, phases, strict=True):
        own = {len(times) - 1 + n: times[-1] + pause + 4 * n for n in range(frames)}
        times += own.values()
        changes = {"plane": tilted(change), "shift": (change, change / 2, 0), "enhanced": enhanced}
        exam.add(number, "t1", own, FlipAngle=round(15 + change / 10, 1), **changes)
    series = assert_reads(exam.folder, times[1:])
    assert not series.unmeasurable_frames
    assert series.account.entries[0].series_numbers == tuple(sorted(numbers))


def test_a_moved_phase_is_resampled_to_where_it_belongs(exam):
    ramp = np.broadcast_to(1000 + 40 * np.arange(16), (3, 16, 16))  # 10 a millimetre to the left
    exam.write(exam.images(1, "pre", [ramp + 20], [0], shift=(2, 0, 0)))
    exam.write(exam.images(2, "dyn", [ramp] * 2, [30, 40]))
    series = read_series(exam.folder)
    assert np.array_equal(series.pixels[0, ..., 1:], ramp[..., 1:])
    assert (series.resampled_frames, series.pixels.dtype) == ((0,), np.uint16)
    assert "2.0 mm away: frame 0" in series.account.notes[0]


@pytest.mark.parametrize(
    "changes",
    [
        {"shift": lambda n: (0, 2 * (n == 2), 3 * (n == 3))},
        {"plane": lambda n: tilted(2 * (n == 2))},
        {"FlipAngle": lambda n: 14.6 if n == 1 else 15},
        {"SeriesInstanceUID": lambda n: f"1.9.{n}", "SeriesNumber": None},
        {"SeriesDescription": lambda n: f"dyn TT={n * 5}s"},
        {"AcquisitionDateTime": "20240229090000", "enhanced": False},
        {"enhanced": True},
    ],
)
def test_one_series_whose_frames_differ_a_little(exam, changes):
    exam.add(7, "dyn", DYNAMIC, **changes)
    assert_dynamic(exam.folder)


def test_a_thinner_slab_is_joined_but_lost_slices_are_refused(exam):
    exam.add(1, "dyn", {0: 0, 1: 20}, slices=10)
    files = exam.add(2, "late", {2: 300}, slices=8)
    assert_reads(exam.folder, [0, 20, 300])
    for file in files[1:]:
        file.unlink()
    with pytest.raises(ReadError, match="series 2 has 1 of the 10 slices"):
        read_series(exam.folder)
    assert_reads(exam.folder, [0, 20], series="S1")


@pytest.mark.parametrize("lost", [0, 1, 2])
def test_a_phase_that_lacks_any_slice_is_refused(exam, lost):
    exam.add(1, "dyn", {0: 0, 1: 20})
    exam.add(2, "late", {2: 300})[lost].unlink()
    with pytest.raises(ReadError, match="image is missing"):
        read_series(exam.folder)


@pytest.mark.parametrize("kept", [(0, 1, 2, 3, 5, 6, 7, 8), (0, 2, 4, 6, 3, 5, 7, 9)])
def test_packages_of_slices_are_no_time_points(exam, kept):
    images = exam.images(1, "t1", [marked(0, slices=10)], [0])
    for n, k in enumerate(kept):
        images[k].AcquisitionNumber = n // 4
    exam.write([images[k] for k in kept])
    with pytest.raises(ReadError, match="slice is missing"):
        read_series(exam.folder)


def test_magnitude_and_phase_that_nothing_tells_apart_are_no_frames(exam):
    exam.add(7, "dyn", {n: 5 * (n // 2) for n in range(8)})
    with pytest.raises(ReadError, match="2 images of a slice"):
        read_series(exam.folder)


def test_the_aorta_beside_one_series_for_each_frame(exam):
    for n, seconds in DYNAMIC.items():
        exam.add(10 + n, "dyn", {n: seconds})
        exam.add(10 + n, "dyn", {STRAY + n: seconds + 1}, slices=1, plane=AXIAL)
    series = assert_dynamic(exam.folder)
    assert (marks(series.arterial_slice), series.arterial_start_s) == (list(STRAYS), 1)


@pytest.mark.parametrize(("name", "first"), [("dyn", 9), ("dyn_late", 4)])
def test_a_delayed_run_is_joined_after_a_long_pause(exam, name, first):
    times = [*range(0, 5 * first, 5), *range(900, 920, 5)]
    frames = list(enumerate(times))
    exam.add(1, "dyn", dict(frames[:first]), slices=2)
    exam.add(2, name, dict(frames[first:]), slices=2)
    assert_reads(exam.folder, times)


def test_ge_counts_within_a_series_by_trigger_time(exam):
    exam.add(4, "LAVA pre", {0: 0}, TriggerTime=0)
    exam.add(5, "LAVA", {1: 60, 2: 60, 3: 60}, TriggerTime=lambda n: 7000 * n)
    assert_reads(exam.folder, [0, 60, 67, 74])


def test_without_clocks_names_place_the_phases(exam):
    exam.add(9, "vibe_pre", {0: None})
    exam.add(3, "vibe", dict.fromkeys([1, 2, 3]))
    exam.add(1, "vibe_delayed", {4: None})
    assert "give every frame's time" in assert_reads(exam.folder, 5).account.notes[0]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"FlipAngle": 30}, "flip angle is 30°, and 15°"),
        ({"RepetitionTime": 5}, "repetition time"),
        ({"ReceiveCoilName": "Body"}, "coil"),
    ],
)
@pytest.mark.parametrize(("odd", "seconds"), [(-1, 0), (5, 600)])
def test_a_phase_with_other_settings_is_kept_out_of_the_curves(exam, changes, reason, odd, seconds):
    exam.add(7, "dyn", DYNAMIC)
    exam.add(8, "t1", {odd: seconds}, **changes)
    series = read_series(exam.folder)
    assert list(series.unmeasurable_frames) == [marks(series).index(odd)]
    assert reason in series.unmeasurable_frames[max(odd, 0)]
    assert asdict(series.protocol) == {"flip_deg": 15, "tr_s": 0.004, "field_strength_t": 3}


@pytest.mark.parametrize("gain", [0.5, 1, 2])
def test_a_new_gain_is_told_from_enhancement(exam, gain):
    frames = phantom().series.pixels * (1500 / phantom().series.pixels.max())
    exam.write(exam.images(1, "pre", [frames[0] * gain], [0]))
    exam.write(exam.images(2, "post", frames[-3:], [60, 70, 80]))
    assert list(read_series(exam.folder).unmeasurable_frames) == [0] * (gain != 1)


@pytest.mark.parametrize("names", [("fa2", "fa8", "fa15"), ("vibe",) * 3])
def test_t1_mapping_on_the_same_grid_is_no_baseline(exam, names):
    for n, (name, flip) in enumerate(zip(names, (2, 8, 15), strict=True)):
        exam.add(1 + n, name, {STRAY: 20 * n}, FlipAngle=flip)
    exam.add(7, "dyn", DYNAMIC)
    assert_dynamic(exam.folder)


def test_a_test_bolus_and_phases_in_another_plane_need_no_question(exam):
    exam.add(2, "fl2d", {STRAY + n: 20 + n for n in range(12)}, slices=1, plane=AXIAL)
    exam.add(3, "axial", {STRAY: 60}, plane=AXIAL)
    exam.add(7, "dyn", DYNAMIC)
    exam.add(8, "axial", {STRAY: 200}, plane=AXIAL)
    assert assert_dynamic(exam.folder).arterial_slice is None


@pytest.mark.parametrize(("number", "slices"), [(7, 3), (8, 3), (7, 1)])
def test_the_slice_through_the_aorta_gives_the_arterial_input(exam, number, slices):
    exam.add(5, "pre", {0: 40}, slices=slices)
    exam.add(7, "dyn", {n + 1: t for n, t in DYNAMIC.items()}, slices=slices)
    exam.add(number, "dyn", {n: t + 2 for n, t in STRAYS.items()}, slices=1, plane=AXIAL)
    series = assert_reads(exam.folder, [40, *DYNAMIC.values()])
    assert marks(series.arterial_slice) == list(STRAYS)
    assert series.arterial_start_s == 62
    assert "Used for the arterial input" in series.account.lines()[1]
    assert series.with_times(5).arterial_slice is None  # it has no frame beside the baseline


@pytest.mark.parametrize(
    ("delay_s", "changes"),
    [
        (0, {"EchoTime": 2.6}),
        (1500, {}),
        (60, {"plane": AXIAL}),
        (60, {"StudyInstanceUID": "1.2.4"}),
        (60, {"StudyInstanceUID": "1.2.4", "PatientID": "4712"}),
    ],
    ids=["echo", "second injection", "other plane", "other study", "other patient"],
)
def test_true_rivals_are_listed(exam, delay_s, changes):
    exam.add(7, "dyn", DYNAMIC)
    exam.add(8, "again", {n: t + delay_s for n, t in STRAYS.items()}, **changes)
    with pytest.raises(ReadError, match="--series") as error:
        read_series(exam.folder)
    assert [choice[:12] for choice in error.value.choices] == ["series 7 dyn", "series 8 aga"]
    for choice in (1, "1", "s7", "DYN", "d?n", ["nothing", "dyn"]):
        assert_dynamic(exam.folder, series=choice)


def test_several_series_are_joined_on_request(exam):
    exam.add(1, "native", {0: 0}, EchoTime=2.5)
    exam.add(2, "dyn", {1: 30, 2: 40})
    exam.add(3, "late", {3: 200})
    exam.add(4, "dyn_SUB", {STRAY: 30, STRAY + 1: 40})
    exam.add(5, "t1", {STRAY: 300}, plane=AXIAL)
    for choice in ([2, 1], "1,2", "1-2", "S1-S3", "1 S2 S3"):
        assert list(
            assert_reads(exam.folder, [0, 30, 40, 200], series=choice).unmeasurable_frames
        ) == [0]
    account = assert_reads(exam.folder, [0, 30, 40], series="S1,S2").account
    assert "Left out: series 3: magnitude" in "".join(account.lines())
    for choice, cause in {
        "2,3": "same time",
        "2,4": "planes",
        9: "no series 9",
        "x_y": "matches",
    }.items():
        with pytest.raises(ReadError, match=cause):
            read_series(exam.folder, series=choice)


@pytest.mark.parametrize("length", [0, 140, 700, -10])
def test_damage_matters_only_in_the_series_used(exam, length):
    used = exam.add(7, "dyn", DYNAMIC)
    for file in (exam.add(2, "t2_haste", {STRAY: 0})[1], used[4]):
        assert_dynamic(exam.folder)
        file.write_bytes(file.read_bytes()[:length])
    with pytest.raises(ReadError, match="truncated"):
        read_series(exam.folder)


@pytest.mark.parametrize("options", [{"slices": 1}, {"enhanced": True}])
def test_an_empty_file_among_other_series_is_only_listed(exam, options):
    exam.add(7, "dyn", DYNAMIC, **options)
    exam.add(2, "t2_haste", {STRAY: 0})[0].write_bytes(b"")
    assert (
        "Left out: 1 file. The file is truncated" in assert_dynamic(exam.folder).account.lines()[-1]
    )


def test_the_lost_last_frame_of_one_slice_is_noticed(exam):
    exam.add(7, "dyn", DYNAMIC, slices=1)[-1].write_bytes(bytes(900))
    with pytest.raises(ReadError, match="truncated"):
        read_series(exam.folder)


def test_a_missing_time_point_is_refused_unless_the_times_are_known(tmp_path):
    counting = {"TemporalPositionIdentifier": (1, 2, 4, 5).__getitem__}
    Exam(tmp_path / "a").add(7, "dyn", {0: 0, 1: 5, 2: 15, 3: 20}, **counting)
    assert "point 3 is missing" in assert_reads(tmp_path / "a", [0, 5, 15, 20]).account.notes[0]
    Exam(tmp_path / "b").add(7, "dyn", dict.fromkeys(range(4)), **counting)
    with pytest.raises(ReadError, match="3 is missing"):
        read_series(tmp_path / "b")


@pytest.mark.parametrize("word", ["MOSAIC", "VFRAME"])
def test_mosaics_are_refused_as_such(exam, word):
    exam.add(7, "dyn", DYNAMIC, slices=1, ImageType=["ORIGINAL", "PRIMARY", "M", word])
    with pytest.raises(ReadError, match="mosaics"):
        read_series(exam.folder)


def test_every_way_to_name_an_exam(tmp_path):
    disc = tmp_path / "disc"
    files = Exam(disc / "DICOM/ST1/SE1").add(6, "pre", {0: 0})
    files += Exam(disc / "DICOM/ST1/SE2").add(7, "dyn", {1: 30, 2: 34}, enhanced=True)
    for name in ("DICOMDIR", "viewer.exe", "autorun.inf"):
        (disc / name).write_bytes(b"MZ" * 99)
    archive = shutil.make_archive(tmp_path / "export/exam", "zip", disc)
    for source in (disc, disc / "DICOMDIR", archive, tmp_path / "export", files):
        series = assert_reads(source, [0, 30, 34])
        file, _ = pickle.loads(pickle.dumps(series)).dicom_images[1][0]
        with file.open("rb") as stream:
            assert stream.read() == files[-1].read_bytes()
    assert take_inventory(files).number_of(files[0]) == 1


def test_a_zip_past_the_limit_or_damaged_is_refused(tmp_path, monkeypatch):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("../../IM1", bytes(200_000))
    monkeypatch.setattr(sources, "MAX_UNPACKED_BYTES", 100_000)
    with pytest.raises(ReadError, match="limit for a zip"):
        read_series(path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(ReadError, match="truncated or damaged"):
        read_series(path)


def volumes(folder, frames, **sidecars):
    """NIfTI files, by name: the mark of one frame, or a list of them."""
    for name, own in frames.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pixels = np.stack([marked(mark) for mark in np.atleast_1d(own)])
        write_nifti(folder / f"{name}.nii.gz", pixels, AFFINE, np.arange(len(pixels)) * 9)
        if name in sidecars:
            (folder / f"{name}.json").write_text(json.dumps(sidecars[name]), "utf-8-sig")
    return folder


@pytest.mark.parametrize(
    "frames",
    [
        {"t1": 0, "t2": 1, "t3": 2, "t2_haste": STRAY},
        {"baseline": 0, "dyn_09": 1, "dyn_10": 2, "dyn_mask": STRAY},
        {"pre": 0, "arterial": 1, "delayed": 2, "anatomy": STRAY},
        {"sub07_1": 0, "sub07_2": 1, "sub07_3": 2, "sub07_mask": STRAY},
        {"pre": 0, "post1": 1, "post2": 2, "sub1": STRAY, "sub2": STRAY},
        {"at_0s": 0, "at_45s": 1, "at_75s": 2},
        {"native": 0, "dce": [1, 2], "dce_sub": [STRAY] * 2, "dce_ph": [STRAY] * 2},
    ],
)
def test_folders_of_volumes(tmp_path, frames):
    assert_reads(volumes(tmp_path / "in", frames), 3)
    assert_reads(shutil.make_archive(tmp_path / "all", "zip", tmp_path / "in"), 3)


@pytest.mark.parametrize("numbers", [(1, 2, 4), (0, 2, 3, 4), (10, 20, 30, 50)])
def test_a_gap_in_the_frame_numbers_is_refused(tmp_path, numbers):
    with pytest.raises(ReadError, match="have a gap"):
        read_series(volumes(tmp_path, {f"visit2_frame{n:02}": n for n in numbers}))


def test_numbered_volumes_of_different_patients_are_no_frames(tmp_path):
    for n in range(3):
        write_nifti(tmp_path / f"case{n}.nii", marked(n), AFFINE * (1 + n / 20, 1, 1, 1))
    with pytest.raises(ReadError, match=r"case1.*differs from the first"):
        read_series(tmp_path)


def test_subjects_are_never_frames(tmp_path):
    with pytest.raises(ReadError, match="--series"):
        read_series(volumes(tmp_path, {f"sub-0{n}/sub-0{n}_T1w": n for n in range(3)}))


def test_sidecars_give_times_and_protocol_and_join_phases(tmp_path):
    scanner = {"FlipAngle": 12, "RepetitionTime": 0.0035, "MagneticFieldStrength": 1.5}
    volumes(
        tmp_path,
        {"b_7": 0, "a_9": [1, 2, 3], "c_12": 4},
        b_7=scanner | {"AcquisitionTime": "09:59:5.000000"},
        a_9=scanner | {"AcquisitionTime": "10:00:00", "FrameTimesStart": [2, 4, 30]},
        c_12=scanner | {"AcquisitionTime": "10:04:00"},
    )
    series = assert_reads(tmp_path, [-55, 0, 2, 28, 240])
    assert asdict(series.protocol) == {"flip_deg": 12, "tr_s": 0.0035, "field_strength_t": 1.5}


@pytest.mark.parametrize("times", [[0, 3], [0, 3000, 6000], "soon"])
def test_a_sidecar_that_cannot_be_right_leaves_the_times_unknown(tmp_path, times):
    volumes(tmp_path, {"dce": [0, 1, 2]}, dce={"FrameTimesStart": times})
    assert assert_reads(tmp_path / "dce.nii.gz", 3).account.notes


def test_inspect_shows_the_inventory_and_the_choice(exam, capsys):
    exam.add(1, "localizer", {STRAY: 0}, plane=AXIAL)
    exam.add(7, "dyn", DYNAMIC)
    assert main(["inspect", str(exam.folder)]) == 0
    assert (
        "2  series 7 dyn: magnitude, coronal, 3 slices x 5 frames over 20 s"
        in capsys.readouterr().out
    )
    exam.add(8, "dyn_e2", STRAYS, EchoTime=2.6)
    for options, uses in {
        (): ["left out"] * 3,
        ("--series", "e2"): ["left out", "left out", "used"],
    }.items():
        assert main(["inspect", str(exam.folder), "--json", *options]) == 0
        shown = json.loads(capsys.readouterr().out)
        assert [one["use"] for one in shown["series"]] == uses
        assert ("numbers 2, 3" in "".join(shown["notes"])) == (not options)


def test_what_is_stored_names_no_one(exam):
    exam.add(7, "dyn Jane Roe", DYNAMIC)
    exam.add(8, "ROE_SUB", STRAYS)
    (exam.folder / "Roe.dcm").touch()
    series = read_series(exam.folder)
    stored = json.dumps(series.metadata())
    assert "roe" not in (stored + repr(series) + str(series.account.lines())).lower()
    assert "Jane Roe" in series.account.lines(described=True)[0]
    assert (series.patient.name, str(series.patient.study_date)) == ("Roe, Jane", "2024-02-29")
    bare = replace(series, pseudonym=None, account=type(series.account)())
    assert bare.with_metadata(json.loads(stored)).metadata() == series.metadata()


def test_pseudonyms_tell_patients_apart_and_order_their_studies(tmp_path, monkeypatch):
    def pseudonym(key="ours", **changes):
        monkeypatch.setenv("KIDNEY_UNLS_KEY_FILE", str(tmp_path / key))
        Exam(tmp_path / "exam").add(7, "dyn", {0: 0}, **{"PatientBirthDate": "19700101", **changes})
        return read_series(tmp_path / "exam").pseudonym

    first = pseudonym()
    later = pseudonym(StudyDate="20240310", PatientName="Doe^Jane", PatientBirthDate=None)
    assert (later.is_another_patient(first), later.days_since(first)) == (False, 10)
    assert pseudonym(PatientID="4712").is_another_patient(first)
    assert pseudonym(PatientBirthDate="19700102").is_another_patient(first)
    elsewhere = pseudonym("theirs")
    assert not {*asdict(elsewhere).values()} & {*asdict(first).values()}
    assert (elsewhere.is_another_patient(first), elsewhere.days_since(first)) == (False, None)
    assert pseudonym(PatientID=None, PatientName=None) is None
