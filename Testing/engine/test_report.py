import json
import re
import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from kidney_unls import KidneyUNLSError, Settings, measure_function, segment, write_results
from kidney_unls.function.change import least_change
from kidney_unls.report.chart import round_ticks
from kidney_unls.report.follow_up import FollowUp
from kidney_unls.report.picture import best_sections
from kidney_unls.report.report import write_report, write_report_of
from kidney_unls.report.study import Study
from mock_exam import Exam
from support import phantom

SLICE = {"frames": 36, "size": 96, "step_s": 5.0, "protocol": True}
GRAFT = {**SLICE, "slices": 10, "graft": True, "infarcted": 3}


@cache
def measured(**options):
    series = phantom(**options).series
    result = segment(series, Settings(kidneys="transplant" if "graft" in options else "auto"))
    return series, result, measure_function(series, result)


def pages(path):
    """The words of each page."""
    body = path.read_text(encoding="utf-8").partition("<body>")[2]
    return [" ".join(re.sub("<[^>]*>", " ", page).split()) for page in body.split("</section>")]


def report(tmp_path, **options):
    return pages(write_report_of(*measured(**options), tmp_path / "report.html"))


@pytest.fixture
def results(tmp_path):
    series, result, function = measured(**SLICE)
    write_results(series, result, tmp_path / "results", function=function)
    return tmp_path / "results"


def test_a_pair_leads_with_its_split_and_drainage(tmp_path):
    first, second, _ = report(tmp_path, **SLICE, obstructed=2)
    split = measured(**SLICE, obstructed=2)[2].numbers["split_by_slope_percent"]
    assert f"without volumes: right {split['right']:.0f}%, left {split['left']:.0f}%" in first
    assert re.search(r"Drainage Excretion after \d+ s No excretion by \d+ s", first)
    assert first.index("Quality flags") < first.index("Split")
    assert "not given" not in first
    assert "Patlak plot" in second


def test_a_graft_leads_with_size_perfusion_and_dead_tissue(tmp_path):
    first = report(tmp_path, **GRAFT)[0]
    numbers = measured(**GRAFT)[2].numbers["kidneys"]["transplant"]
    assert f"Non-enhancing parenchyma (%) {numbers['nonenhancing_percent']:.0f}" in first
    assert f"(mL/100 mL/min) {numbers['plasma_flow_ml_100ml_min']:.0f}" in first
    assert "on the last frame, through all slices" in first
    assert "Split" not in first


def test_a_volume_without_contrast_has_its_size_and_no_chart(tmp_path):
    first = report(tmp_path, frames=1, size=96, slices=10)[0]
    assert re.search(r"Whole kidney \(mL\) \d+ \d+ Length \(mm\) \d+", first)
    assert "<svg" not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_folder_gives_the_panels_report_and_holds_the_maps(results, tmp_path):
    assert pages(write_report(results)) == report(tmp_path, **SLICE)
    maps = measured(**SLICE)[2].maps
    assert len(maps) == (results / "report.html").read_text().count('alt="Colour scale"') == 3
    stored = Study.read(results).volumes
    assert all(np.array_equal(stored[f"{key}.nii.gz"], maps[key]) for key in maps)


def test_an_artery_on_a_slice_of_its_own_is_pictured_there(tmp_path):
    series, result, _ = measured(**SLICE)
    series = replace(series, arterial_slice=series)
    write_results(series, result, tmp_path)
    image, region = Study.read(tmp_path).arterial_slice.pixels
    assert image[region > 0].min() > np.percentile(image, 98)
    assert "On the slice beside the slab" in pages(write_report(tmp_path))[0]


def test_what_is_typed_stays_text(command, results):
    typed = ("label", "reader", "impression", "patient-name", "patient-id")
    command("report", results, *(f"--{name}=<i>{{{{{name}}}}}Ü" for name in typed))
    page = (results / "report.html").read_text(encoding="utf-8")
    assert all(f"&lt;i&gt;{{{{{name}}}}}Ü" in page for name in typed)
    assert not re.search(r"(src|href)=\"(?!data:)", page)


def test_another_studys_files_never_reach_the_report(results, tmp_path):
    series, result, function = measured(**SLICE, obstructed=2)
    write_results(series, result, other := tmp_path / "other", function=function)
    shutil.copy(other / "outlines.png", results)
    assert "outlines.png has been changed" in pages(write_report(results))[0]
    assert "image/png" not in (results / "report.html").read_text(encoding="utf-8")
    shutil.copytree(results, tmp_path / "mixed")
    shutil.copy(other / "summary.json", tmp_path / "mixed")
    with pytest.raises(KidneyUNLSError, match="not written with the files beside it"):
        write_report(tmp_path / "mixed", overwrite=True)


def test_an_edited_summary_is_flagged_and_a_broken_one_is_named(command, results):
    summary = json.loads((results / "summary.json").read_text())
    (results / "summary.json").write_text(json.dumps(summary | {"reviewed": True}))
    assert "summary.json has been changed" in pages(write_report(results))[0]
    (results / "summary.json").write_text(json.dumps(summary | {"function": {}}))
    assert 'it is damaged: "kidneys" is missing' in command("report", results, "--overwrite")[2]


def test_patients_are_named_only_on_request_and_never_followed_up_together(command, tmp_path):
    series = phantom(frames=10, size=96, step_s=4.0).series
    visits = {"late": {"StudyDate": "20240310"}, "early": {}, "other": {"PatientID": "0815"}}
    for offset, (name, changes) in enumerate(visits.items()):
        exam, pixels = Exam(tmp_path / f"{name}-exam"), series.pixels.astype(np.uint16) + offset
        exam.write(exam.images(1, "dyn", pixels, series.times_s, **changes))
        command("segment", exam.folder, "-o", tmp_path / name)
    late, early, other = (tmp_path / name for name in visits)
    command("report", late)
    assert (
        command("follow-up", late, early, "-o", late / "f.html", "--label=L", "--label=E")[0] == 0
    )
    assert "No excretion" not in pages(late / "report.html")[0]  # the scan is too short to say
    assert re.search(r"E\. .* L\. 10 days after the first", pages(late / "f.html")[0])
    for file in ("summary.json", "report.html", "f.html"):
        text = re.sub(r"base64,[^\"]*", "", (late / file).read_text(encoding="utf-8"))
        assert not re.search(r"Roe|(?<![\w.])4711\b|2024-?03-?10", text)
    status, _, error = command("follow-up", late, other, "-o", tmp_path / "mixed.html")
    assert (status, "different patients" in error) == (1, True)
    assert "not made from" in command("report", other, "--patient-from", f"{late}-exam")[2]
    command("report", early, "--patient-from", f"{early}-exam")
    assert "Roe, Jane ID 4711. Study of 2024-02-29" in pages(early / "report.html")[0]


def changed(study, key, by, **entries):
    summary = json.loads(json.dumps(study.summary)) | entries
    summary["function"]["kidneys"]["transplant"][key] += by
    return replace(study, summary=summary)


def test_a_follow_up_judges_each_change_and_sees_a_slow_decline():
    study, key = Study.of(*measured(**GRAFT)), "gfr_ml_min_research_only"
    gfr, factor = study.summary["function"]["kidneys"]["transplant"][key], 1 + least_change(key, 1)
    studies = [changed(study, key, gfr / factor**power - gfr) for power in (0, 0.55, 1.05)]
    assert FollowUp.of(studies[:2]).headline.startswith("Within")
    follow_up = FollowUp.of(studies)
    (row,) = (row for row in follow_up.rows["transplant"] if row.key == key)
    assert [change.is_beyond for change in (*row.steps, row.overall)] == [False, False, True]
    assert re.match(r"Beyond .*: GFR.*\(transplant\)", follow_up.headline)
    assert not any("differ" in caution for caution in follow_up.cautions)


def test_a_follow_up_says_what_else_has_changed():
    study = Study.of(*measured(**GRAFT))
    first, second = (
        changed(study, "whole_ml", 0, protocol={"flip_deg": flip}, model=model)
        for flip, model in ((15.0, "a"), (25.0, "b"))
    )
    cautions = " ".join(FollowUp.of([first, second]).cautions)
    assert all(
        text in cautions
        for text in (
            "Flip angle: 15°, then 25°",
            "Model: a (",
            "could not be checked",
            "same images",
        )
    )


def test_every_kidney_is_pictured_and_the_graft_first():
    labels = np.zeros((12, 9, 9), np.uint8)
    labels[1:4, :4, :4], labels[3:6, :2, 6:], labels[9, 6:, :3] = 1, 2, 3
    assert best_sections(labels) == [9, 3]


@pytest.mark.parametrize("values", [[0, 0], [3, 97], [-40, 3], [0.002, 0.013], [-0.1, 1e6]])
def test_a_charts_ticks_span_its_values(values):
    ticks = round_ticks(np.array(values, float), 7)
    assert 2 <= len(ticks) <= 9
    assert ticks[0] <= min(values) + 0.03 * max(values)
    assert ticks[-1] >= max(values)
