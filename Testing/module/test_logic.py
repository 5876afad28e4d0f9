import gzip
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import slicer
from scipy.spatial.transform import Rotation
from vtk.util import numpy_support

import kidney_unls
from host.nodes import addCurve, addSequence, paint
from host.scene import Application
from kidney_unls import KidneyUNLSError, Settings, read_series
from kidney_unls.core.arrays import dice
from KidneyUNLSLib import KidneyUNLSLogic
from KidneyUNLSLib.Scene import Browsing
from KidneyUNLSLib.Scene.FunctionNodes import CHART, COMPARTMENTS, CURVES
from KidneyUNLSLib.Scene.Nodes import fillVolume, readMatrix, toMatrix, voxelsOf
from KidneyUNLSLib.Scene.SceneSeries import SceneSeries
from support import ROOT, agreement, circle, phantom, real, segmented, series_path


def shown(proxy, segment):
    """The centre of a segment in the scene, as Slicer itself computes it."""
    return np.array(proxy.GetSegmentCenterRAS(segment))


def test_the_logic_imports_and_runs_without_qt_or_tensorflow(tmp_path):
    script = (ROOT / "docs/scripting.md").read_text().split("```python\n")[1].split("```")[0]
    check = "import sys; assert not {'qt', 'PySide6', 'tensorflow'} & set(sys.modules)"
    setup = (
        f"import sys; sys.path[:0] = {sys.path!r}; from host.scene import Application;"
        "import slicer; app = Application(); slicer.mrmlScene = app.scene"
    )
    (tmp_path / "study").symlink_to(series_path("pisa"))
    subprocess.run([sys.executable, "-c", f"{setup}\n{script}\n{check}"], cwd=tmp_path, check=True)
    assert (tmp_path / "labels.nii.gz").exists()


def test_a_real_series_gives_the_same_file_as_the_command(logic, command, tmp_path):
    path = series_path("pisa")
    logic.exportLabelmaps(logic.segment(logic.loadSeries(path)), tmp_path / "ours.nii.gz")
    command("segment", path, "-o", tmp_path)
    # The compressor may pack the same bytes differently.
    ours, theirs = ((tmp_path / f"{name}.nii.gz").read_bytes() for name in ("ours", "labels"))
    assert gzip.decompress(ours) == gzip.decompress(theirs)


def test_left_handed_volunteer3d_reopens_with_its_marks_and_slice_order(
    application, logic, tmp_path
):
    whole, _ = real("volunteer3d")
    series = replace(whole, pixels=whole.pixels[11:14])
    assert np.linalg.det(series.affine) < 0
    logic.segment(logic.addSeries(series))
    logic.setReviewed()
    application.save(tmp_path / "a.mrb")
    (other := Application()).load(tmp_path / "a.mrb")
    again, before = KidneyUNLSLogic(other.scene), logic.labels()
    assert again.review().reviewed == [0, 1, 2]
    exported = read_series(*again.exportLabelmaps(None, tmp_path / "a.nii"))
    assert (exported.same_grid(series), np.array_equal(exported.pixels, before)) == (True, True)

    upper = np.arange(before.shape[2])[:, None] < np.argwhere(before[0] == 1)[:, 1].mean()
    paint(again.result().proxy, "right", (before[0] == 1) & upper, series.affine)
    again.spreadEdits()
    assert (
        (again.labels() == 1).sum(axis=(1, 2, 3)) < 0.7 * (before == 1).sum(axis=(1, 2, 3))
    ).all()


def test_the_result_follows_the_browser_and_the_images_are_untouched(logic):
    series = addSequence(logic.scene)
    result = logic.segment(series)
    browser = Browsing.findBrowser(series)
    assert browser.IsSynchronizedSequenceNode(result)
    for frame in (1, 3, 0):
        browser.SetSelectedItemNumber(frame)
        index = np.argwhere(segmented().labels[frame] == 2)
        middle = phantom().series.affine @ (*((index.min(axis=0) + index.max(axis=0)) / 2)[::-1], 1)
        assert shown(browser.GetProxyNode(result), "left") == pytest.approx(middle[:3], abs=3)
    assert np.array_equal(logic.labels(), segmented().labels)
    assert np.array_equal(
        [voxelsOf(n.GetImageData()) for n in SceneSeries(series).volumes], phantom().series.pixels
    )
    segment = browser.GetProxyNode(result).GetSegmentation().GetSegment("right")
    assert (
        segment.GetName(),
        "64033007^Kidney~SCT^24028007^Right" in segment.GetTerminology(),
    ) == ("Right kidney", True)


def test_times_in_each_form_that_slicer_loads(logic):
    seconds = np.arange(14) * 2.5
    assert SceneSeries(addSequence(logic.scene)).times == (None, None)
    assert SceneSeries(addSequence(logic.scene, index=("time", "s"))).times[0] is None
    importer = addSequence(logic.scene)
    importer.SetAttribute("MultiVolume.FrameLabels", ",".join(map(str, seconds * 1000)))
    importer.SetAttribute("MultiVolume.FrameIdentifyingDICOMTagName", "AcquisitionTime")
    importer.SetAttribute("MultiVolume.FrameIdentifyingDICOMTagUnits", "ms")
    cine = addSequence(
        logic.scene,
        index=("instance number", ""),
        perFrame=lambda n: ("DICOM.triggerTime", str(n * 2500)),
    )
    for sequence in (importer, cine, addSequence(logic.scene, index=("time", "s"), values=seconds)):
        assert SceneSeries(sequence).times[0] == pytest.approx(seconds)
    importer.SetAttribute("MultiVolume.FrameIdentifyingDICOMTagName", "FlipAngle")
    with pytest.raises(KidneyUNLSError, match="FlipAngle"):
        logic.segment(importer)


@pytest.mark.parametrize("form", ["multivolume", "stack", "proxy"])
def test_other_scene_forms_give_the_same_labels(logic, form):
    series = phantom().series
    node = fillVolume(
        logic.scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", "v"),
        series.pixels[:, 0],
        series.affine,
    )
    if form == "multivolume":
        node.GetImageData().SetDimensions(144, 144, 1)
        node.GetImageData().GetPointData().SetScalars(
            numpy_support.numpy_to_vtk(series.pixels.reshape(14, -1).T.copy(), True)
        )
        node.SetAttribute("MultiVolume.FrameLabels", "0")
    elif form == "proxy":
        node = Browsing.proxyOf(addSequence(logic.scene))
    assert np.array_equal(logic.labels(logic.segment(node)), segmented().labels)


def test_a_stack_that_the_dicom_database_knows_is_read_with_its_times(logic, monkeypatch):
    class Database:
        def fileForInstance(self, uid):
            return str(series_path("pisa") / uid)

        def fileValue(self, file, tag):
            return "-177.932\\16.9532\\190.64"

    monkeypatch.setattr(slicer, "dicomDatabase", Database(), raising=False)
    series, _ = real("pisa")
    stack = fillVolume(
        logic.scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", "v"),
        series.pixels[::-1, 0],
        np.eye(4),
    )
    stack.SetAttribute("DICOM.instanceUIDs", "I19 I00")
    assert SceneSeries(logic.selectSeries(stack)).times[0] == pytest.approx(series.times_s)


def test_a_single_volume_is_a_series_of_one_frame(logic):
    truth = phantom(slices=21, size=96)
    volume = fillVolume(
        logic.scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", "v"),
        truth.series.pixels[8],
        truth.series.affine,
    )
    assert agreement(logic.labels(logic.segment(volume))[0], truth.labels[8]) > 0.88
    logic.showSurfaces(True)
    assert (
        logic.result().proxy.GetClosedSurfaceInternalRepresentation("left").GetNumberOfPoints()
        > 100
    )


def test_under_a_transform_everything_lands_in_the_right_place(logic, tmp_path):
    series, plain = addSequence(logic.scene), KidneyUNLSLogic(Application().scene)
    moved = np.eye(4)
    moved[:3] = np.column_stack(
        [Rotation.from_euler("y", 12, degrees=True).as_matrix(), (200, -30, 50)]
    )
    transform = logic.scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    transform.SetMatrixTransformToParent(toMatrix(moved))
    Browsing.proxyOf(series).SetAndObserveTransformNodeID(transform.GetID())
    logic.segment(series), plain.segment(addSequence(plain.scene))
    assert shown(logic.result().proxy, "left") == pytest.approx(
        (moved @ (*shown(plain.result().proxy, "left"), 1))[:3], abs=4
    )

    points = circle(phantom().series, (0, 70, 42), 30)
    logic.correctOutline(1, addCurve(logic.scene, points @ moved[:3, :3].T + moved[:3, 3]))
    assert (
        dice(
            logic.labels()[0] == 1,
            kidney_unls.inside_contour(points, phantom().series.affine, (1, 144, 144)),
        )
        > 0.98
    )
    logic.exportLabelmaps(None, tmp_path / "a.nrrd")
    logic.exportResults(tmp_path / "all")
    for file in ("a.nrrd", "all/labels.nii.gz"):
        assert read_series(tmp_path / file).same_grid(phantom().series)


def test_painting_is_kept_exported_spread_and_undone(logic, tmp_path):
    result = logic.segment(addSequence(logic.scene))
    logic.frame = 4
    smaller = (segmented().labels[4] == 1) & (np.arange(144) < 78)[:, None]
    paint(logic.result().proxy, "right", smaller, phantom().series.affine)
    logic.frame = 9
    logic.exportLabelmaps(result, tmp_path / "a.nii")
    painted = read_series(tmp_path / "a.nii").pixels
    assert np.array_equal(painted[4] == 1, smaller)
    assert np.array_equal(painted[9], segmented().labels[9])

    logic.spreadEdits()
    assert np.array_equal(logic.labels()[4], painted[4])
    assert (logic.labels()[9] == 1).sum() == pytest.approx(smaller.sum(), rel=0.06)
    logic.undo()
    assert np.array_equal(logic.labels(), painted)


def test_segmenting_again_keeps_edits_and_replaces_only_untouched_results(logic):
    untouched = logic.segment(addSequence(logic.scene))
    edited = logic.segment(replaceEarlier=True)
    logic.removeKidney(1)
    logic.segment(replaceEarlier=True)
    assert (untouched.GetScene(), edited.GetScene()) == (None, logic.scene)
    assert set(np.unique(logic.labels(edited))) == {0, 2}


def test_a_foreign_segment_is_never_dropped_silently(logic, tmp_path):
    result = logic.segment(addSequence(logic.scene))
    logic.result().proxy.GetSegmentation().AddEmptySegment("cyst", "Cyst")
    paint(logic.result().proxy, "cyst", np.ones((1, 3, 3)), phantom().series.affine)
    with pytest.raises(KidneyUNLSError, match="Cyst"):
        logic.exportLabelmaps(result, tmp_path / "a.nii")


def test_a_review_lapses_when_the_outline_changes_and_is_what_a_case_saves(logic, tmp_path):
    logic.segment(addSequence(logic.scene))
    logic.setReviewed(frames=[0, 2, 5])
    paint(logic.result().proxy, "left", np.ones((1, 3, 3)), phantom().series.affine)
    assert logic.result().reviewedFrames() == [2, 5]
    case = logic.saveTrainingCase(tmp_path)
    reference = read_series(case / "reference.nii.gz").pixels
    assert np.array_equal(reference[[2, 5]], segmented().labels[[2, 5]])
    assert (np.delete(reference, [2, 5], 0) == 255).all()
    assert np.array_equal(read_series(case / "series.nii.gz").pixels, phantom().series.pixels)
    assert "Roe" not in str(list(tmp_path.rglob("*")))


def test_slicer_reads_each_export_back(logic, tmp_path):
    result = logic.segment(logic.loadSample())
    labels, affine = logic.labels(), logic.images.affine

    def read(kind, storageKind, path):
        node, storage = (logic.scene.AddNewNodeByClass(name) for name in (kind, storageKind))
        storage.SetFileName(str(path))
        assert storage.ReadData(node)
        return node

    sequence = read(
        "vtkMRMLSequenceNode",
        "vtkMRMLVolumeSequenceStorageNode",
        *logic.exportLabelmaps(result, tmp_path / "a.seq.nrrd"),
    )
    assert (
        sequence.GetIndexName(),
        sequence.GetIndexUnit(),
        float(sequence.GetNthIndexValue(7)),
    ) == ("time", "s", 21)
    assert np.array_equal(voxelsOf(sequence.GetNthDataNode(7).GetImageData()), labels[7])
    assert np.allclose(readMatrix(sequence.GetNthDataNode(0).GetIJKToRASMatrix), affine)
    files = logic.exportLabelmaps(result, tmp_path / "b.seg.nrrd")
    segmentation = read("vtkMRMLSegmentationNode", "vtkMRMLSegmentationStorageNode", files[7])
    logic.frame = 7
    assert (len(files), segmentation.GetSegmentation().GetSegment("left").GetName()) == (
        60,
        "Left kidney",
    )
    assert shown(segmentation, "left") == pytest.approx(
        shown(logic.result().proxy, "left"), abs=0.01
    )
    with pytest.raises(KidneyUNLSError, match="exists already"):
        logic.exportLabelmaps(result, tmp_path / "a.seq.nrrd")

    assert np.array_equal(
        voxelsOf(Browsing.proxyOf(logic.exportToScene(result)).GetImageData()), labels[7]
    )
    assert np.array_equal(voxelsOf(logic.exportToScene(result, 3).GetImageData()), labels[3])


def test_a_sequence_that_slicer_saved_is_read(logic, tmp_path):
    storage = logic.scene.AddNewNodeByClass("vtkMRMLVolumeSequenceStorageNode")
    storage.SetFileName(str(tmp_path / "a.seq.nrrd"))
    assert storage.WriteData(
        addSequence(logic.scene, index=("time", "s"), values=phantom().series.times_s)
    )
    found = read_series(tmp_path / "a.seq.nrrd")
    assert found.same_grid(phantom().series)
    assert np.array_equal(found.pixels, phantom().series.pixels)
    assert found.times_s == pytest.approx(phantom().series.times_s)


def test_function_follows_corrections_and_keeps_the_users_regions(logic):
    logic.segment(logic.loadSample())
    first, nodes = logic.measureFunction(), logic.functionNodes()
    assert nodes.get(CHART).GetNumberOfPlotSeriesNodes() == len(first.curves.signals) >= 7
    medulla = (first.regions == 2) & (np.arange(192) < 95)[:, None]
    paint(nodes.get(COMPARTMENTS), "right_medulla", medulla, logic.images.affine)
    logic.replaceArtery(addCurve(logic.scene, circle(phantom(size=192).series, (0, 8, 106), 5)))
    logic.removeKidney(2)
    assert (
        nodes.get(CURVES).GetColumnIndex("left") == -1 < nodes.get(CURVES).GetColumnIndex("right")
    )
    assert nodes.numbers()[0] == ["Measure", "Right"]
    assert not nodes.regions()[(first.regions == 2) & ~medulla].any()
    assert dice(nodes.regions() == 2, medulla) > 0.9
    assert np.argwhere(nodes.regions() == 10).mean(axis=0) == pytest.approx((0, 8, 106), abs=0.3)


def test_a_saved_scene_reopens_whole(application, logic, tmp_path):
    logic.settings = Settings(lambda1=4)
    logic.segment(addSequence(logic.scene))
    logic.setFrameTimes(3)
    logic.startContour().SetNthControlPointPosition(0, 1, 2, 3)
    logic.correctOutline(1, addCurve(logic.scene, circle(phantom().series, (0, 70, 42), 30)))
    logic.setReviewed(frames=[3])
    logic.measureFunction()
    application.save(tmp_path / "scene.mrb")

    (other := Application()).load(tmp_path / "scene.mrb")
    again = KidneyUNLSLogic(other.scene)
    assert (again.settings.lambda1, again.result().reviewedFrames()) == (4, [3])
    assert tuple(again.startContour().GetNthControlPointPosition(0)) == pytest.approx((1, 2, 3))
    assert SceneSeries(again.series).times[1] == "given by the user"
    assert np.array_equal(again.labels(), logic.labels())
    assert again.functionNodes().numbers() == logic.functionNodes().numbers()
    assert again.review().painted == []
    again.relabel(2, 3)
    assert np.array_equal(again.labels() == 1, logic.labels() == 1)
    again.parameterNode.SetParameter("FormatVersion", "3")
    with pytest.raises(KidneyUNLSError, match="newer version"):
        again.segment()
