"""The whole workflow on simulated series, with what only the desktop application can show."""

import json

import numpy as np
import qt
import SampleData
import slicer
from DICOMLib import DICOMUtils

import kidney_unls
from kidney_unls.core.arrays import dice
from kidney_unls.core.labels import LEFT, RIGHT, TRANSPLANT
from mock_exam import Exam

from .user import User, drop, saved, segmented


def simulated(**options):
    return kidney_unls.simulate_series(**{"frames": 30, "step_s": 4, "size": 144, **options})


def assertOutlines(user, phantom):
    labels = user.logic.labels()
    for label in np.unique(phantom.labels)[1:]:
        assert dice(labels == label, phantom.labels == label) > 0.85


def correct(user):
    """Drag one point of the right kidney's outline outwards, and spread that."""
    before = user.logic.labels()
    user.click(user.ui.rightOutlineAction)
    points = slicer.util.arrayFromMarkupsControlPoints(user.logic.review().curve.node, world=True)
    user.drag(points[0], points[0] + 0.3 * (points[0] - points.mean(axis=0)))
    user.wait()
    user.click(user.ui.applyButton)
    assert (user.logic.labels() == RIGHT).sum() > (before == RIGHT).sum()


def curvesAndSegmentsInView(user):
    (chart,) = slicer.util.getNodesByClass("vtkMRMLPlotChartNode")
    display = user.logic.result().proxy.GetDisplayNode()
    shown = [key for key in ("right", "left") if display.GetSegmentVisibility(key)]
    return chart.GetNumberOfPlotSeriesNodes(), shown, display.GetVisibility()


def test_the_sample_goes_from_Sample_Data_to_a_report(folder):
    (sample,) = SampleData.SampleDataLogic.sampleDataSourcesByCategory("KidneyUNLS")
    sample.customDownloader(sample)
    assert slicer.util.selectedModule() == "KidneyUNLS"
    user = User()
    user.click(user.ui.segmentButton)
    assertOutlines(user, kidney_unls.simulate_series())
    assert user.ui.numbersTable.rowCount > 2
    toolBar = slicer.modules.sequences.toolBar()
    assert toolBar.visible
    assert toolBar.activeBrowserNode().GetMasterSequenceNode() is user.logic.series
    correct(user)
    user.click(user.ui.reportButton, path := folder / "report.html")
    assert "Right" in path.read_text("utf-8")
    user.click(user.ui.resultsButton, path := folder / "results")
    assert len(json.loads((path / "summary.json").read_text("utf-8"))["kidneys"]) == 2
    user.click(user.ui.allNiftiAction, path := folder / "labels.nii.gz")
    assert np.array_equal(kidney_unls.read_series(path).pixels, user.logic.labels())


def test_a_4D_NIfTI_is_read_whole_even_as_a_plain_volume(folder):
    phantom = simulated()
    path = saved(phantom, folder / "series.nii.gz")
    assert drop(path).GetNumberOfDataNodes() == 30
    slicer.mrmlScene.Clear()
    slicer.util.loadVolume(str(path))
    user = User()
    user.click(user.ui.segmentButton)
    assertOutlines(user, phantom)


def test_an_exam_comes_from_the_DICOM_database(folder):
    series, exam = simulated(size=90, slices=14, frames=12).series, Exam(folder / "exam")
    pixels = series.pixels[:, ::-1] * (4000 / series.pixels.max())
    exam.add(1, "localizer", {0: 0})
    for frame, seconds in enumerate(series.times_s):  # a series for each frame
        exam.write(exam.images(2 + frame, "vibe", pixels[[frame]], [60 + seconds]))
    with DICOMUtils.TemporaryDICOMDatabase(str(folder / "database")) as database:
        DICOMUtils.importDicom(str(exam.folder), database)
        DICOMUtils.loadSeriesByUID([f"1.2.3.{number}" for number in range(2, 14)])
        user = User()
        assert user.logic.inputNodes() == [user.logic.series]
        assert np.allclose(user.logic.images.times[0], series.times_s)
        assert "Roe" in user.ui.seriesCombo.currentText
        user.click(user.ui.segmentButton)
        assert user.logic.review().labels == [RIGHT, LEFT]
        tree, result = slicer.mrmlScene.GetSubjectHierarchyNode(), user.logic.result().proxy
        assert tree.GetItemAncestorAtLevel(tree.GetItemByDataNode(result), "Study")
        # What Slicer's own DICOM SEG export needs.
        images = result.GetNodeReference(result.GetReferenceImageGeometryReferenceRole())
        uids = images.GetAttribute("DICOM.instanceUIDs").split()
        numbers = {database.instanceValue(uid, "0020,0011") for uid in uids}
        assert (len(uids), numbers) == (14, {str(2 + user.logic.frame)})
        labelmap = result.GetBinaryLabelmapInternalRepresentation("right")
        assert labelmap.GetPointData().GetArray("ImageScalars")


def test_saving_twice_and_reopening_loses_nothing(folder):
    user = segmented(simulated(), folder)
    user.saveScene(folder)
    correct(user)
    user.click(user.ui.reviewedCheck)
    labels, numbers = user.logic.labels(), user.logic.functionNodes().numbers()
    inView, scene = curvesAndSegmentsInView(user), user.saveScene(folder)
    slicer.util.saveScene(str(folder / "scene.mrb"))
    for path in (scene, folder / "scene.mrb"):
        slicer.mrmlScene.Clear()
        slicer.util.loadScene(str(path))
        user.wait()
        assert np.array_equal(user.logic.labels(), labels)
        assert user.logic.functionNodes().numbers() == numbers
        assert curvesAndSegmentsInView(user) == inView
        assert user.ui.reviewedCheck.checked


def test_two_scenes_share_a_folder(folder):
    scenes = []
    for seed in (0, 1):
        user = segmented(simulated(seed=seed), folder, f"series{seed}")
        scenes.append((user.saveScene(folder, f"scene{seed}"), user.logic.labels()))
        slicer.mrmlScene.Clear()
    for path, labels in scenes:
        slicer.mrmlScene.Clear()
        slicer.util.loadScene(str(path))
        user.wait()
        assert np.array_equal(user.logic.labels(), labels)
        correct(user)  # which is refused on another patient's evidence


def test_one_contour_outlines_a_graft(folder):
    phantom = simulated(graft=True)
    drop(saved(phantom, folder / "series.nii.gz"))
    user = User()
    user.contour(TRANSPLANT, phantom)
    user.wait()
    assertOutlines(user, phantom)


def test_a_worklist_saves_each_review(folder):
    (folder / "studies").mkdir()
    for seed, options in enumerate([{}, {"obstructed": LEFT}, {"graft": True}]):
        saved(simulated(seed=seed, **options), folder / "studies" / f"{seed}.nii.gz")
    user = User()
    user.click(user.ui.worklistAction, folder / "studies", folder / "results")
    for _ in range(3):
        assert len(user.logic.inputNodes()) == 1
        user.click(user.ui.reviewedCheck)
        user.click(user.ui.nextButton)
    assert len(list(folder.glob("results/*/review.npz"))) == 3


def test_a_second_patient_leaves_the_first_alone(folder):
    user = segmented(simulated(), folder, "first")
    correct(user)
    first, labels = user.logic.resultNode, user.logic.labels()
    slicer.util.saveScene(str(folder / "first.mrb"))
    second = simulated(seed=1, size=128)
    assertOutlines(segmented(second, folder, "second"), second)
    assert not user.logic.result(first).proxy.GetDisplayVisibility()
    toolBar = slicer.modules.sequences.toolBar()
    assert toolBar.activeBrowserNode().GetMasterSequenceNode() is user.logic.series
    other = user.logic.resultNode
    otherLabels = user.logic.labels()
    slicer.util.loadScene(str(folder / "first.mrb"))
    user.wait()
    assert np.array_equal(user.logic.labels(first), labels)
    assert np.array_equal(user.logic.labels(other), otherLabels)
    view = slicer.app.layoutManager().sliceWidget("Green").mrmlSliceCompositeNode()
    assert view.GetBackgroundVolumeID() == user.logic.images.proxy.GetID()


def test_Segment_Editor_paints_a_volume_and_shows_it_in_3D(folder):
    user = segmented(simulated(slices=12, size=96, frames=12), folder)
    proxy, before = user.logic.result().proxy, (user.logic.labels() == LEFT).sum()
    user.click(user.ui.leftPaintAction)
    editor = slicer.util.getModuleWidget("SegmentEditor").editor
    assert editor.sourceVolumeNode() is user.logic.images.proxy
    slicer.util.findChild(editor, "Show3DButton").toggle()
    assert proxy.GetClosedSurfaceInternalRepresentation("left").GetNumberOfPoints()
    assert proxy.GetDisplayNode().GetVisibility3D()
    centre = np.array(proxy.GetSegmentCenterRAS("left"))
    slicer.modules.markups.logic().JumpSlicesToLocation(*centre, True)
    editor.setActiveEffectByName("Paint")
    user.drag(centre, centre + np.array([-45, 0, 0]))
    user = User()
    user.click(user.ui.applyButton)
    assert (user.logic.labels() == LEFT).sum() > before


def test_the_main_path_needs_no_scrolling(folder):
    user = segmented(simulated(), folder)
    window, button = slicer.util.mainWindow(), user.ui.reportButton
    window.setFixedSize(1920, 1010)  # a 1080-pixel screen, less the title and the task bar
    user.wait()
    assert button.visibleRegion().contains(qt.QPoint(1, button.height - 1))


def test_Reload_and_Test_reads_the_library_again(folder):
    import KidneyUNLSLib as before

    segmented(phantom := simulated(), folder).widget.onReload()
    import KidneyUNLSLib as after

    assert after is not before
    slicer.selfTests["KidneyUNLS"]()
    user = User()
    assertOutlines(user, phantom)
    correct(user)
