"""Nothing that Slicer does to the scene loses work, or gives one patient another's."""

from dataclasses import replace

import nibabel
import numpy as np
import pytest
import slicer

from host.nodes import addCurve, addSequence
from host.scene import Application
from kidney_unls import KidneyUNLSError, Series
from kidney_unls.core.series import Protocol
from kidney_unls.io.nifti import write_nifti
from KidneyUNLSLib import KidneyUNLSLogic
from KidneyUNLSLib.Operations.Steps import run
from KidneyUNLSLib.Scene import Browsing, Views
from KidneyUNLSLib.Scene.Contours import controlPoints, setPoints
from KidneyUNLSLib.Scene.Nodes import fillVolume, voxelsOf
from KidneyUNLSLib.Scene.SceneSeries import SceneSeries
from support import circle, phantom


def reopened(path):
    logic = KidneyUNLSLogic((application := Application()).scene)
    application.load(path)
    logic.application = application
    return logic


def addData(scene, path, values, affine):
    """A volume as Add Data leaves it: read from its file, and not modified since."""
    node = fillVolume(scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", "Roe"), values, affine)
    node.AddDefaultStorageNode()
    node.GetStorageNode().SetFileName(str(path))
    assert node.GetStorageNode().WriteData(node)
    return node


def test_save_writes_corrections_and_compartments_and_scenes_share_no_file(tmp_path):
    expected = {}
    for name, frames in (("a", 14), ("b", 5)):
        logic = KidneyUNLSLogic((application := Application()).scene)
        logic.segment(logic.addSeries(phantom(frames=frames).series))
        logic.measureFunction()
        application.saveChanges(path := tmp_path / f"{name}.mrml")
        logic.correctOutline(1, addCurve(logic.scene, circle(phantom().series, (0, 70, 42), 30)))
        application.saveChanges(path)
        expected[path] = logic.labels(), logic.functionNodes().regions()
    for path, (labels, regions) in expected.items():
        logic = reopened(path)
        assert np.array_equal(logic.labels(), labels)
        assert np.array_equal(logic.functionNodes().regions(), regions)
        assert (logic.functionNodes().edits(), logic.review().corrected) == (None, True)


def test_segment_runs_on_the_patient_that_slicer_has_put_in_view(logic):
    logic.scene.AddNode(slicer.vtkMRMLSliceNode()).SetLayoutName("Red")
    logic.scene.AddNewNodeByClass("vtkMRMLSliceCompositeNode").SetSingletonTag("Red")
    first = logic.segment(logic.addSeries(phantom().series))
    Views.setBackground(SceneSeries(second := addSequence(logic.scene, phantom(frames=3).series)))
    assert logic.result(logic.segment()).series.node is second
    assert not logic.result(first).proxy.GetDisplayVisibility()


def test_a_result_is_refused_for_other_pixels(logic, tmp_path):
    result = logic.segment(logic.addSeries(phantom().series))
    voxelsOf(logic.images.volumes[7].GetImageData())[:] = phantom(seed=1).series.pixels[7]
    for use in (logic.measureFunction, lambda: logic.exportLabelmaps(result, tmp_path / "a.nii")):
        with pytest.raises(KidneyUNLSError, match="other images"):
            use()


def test_a_moved_curve_is_applied_on_its_own_frame_before_the_next_edit(logic):
    logic.segment(logic.addSeries(phantom().series))
    before, logic.frame = logic.labels(), 2
    points = controlPoints(curve := logic.outlineCurve(1))
    setPoints(curve, points.mean(axis=0) + 0.8 * (points - points.mean(axis=0)))
    logic.frame = 9
    logic.outlineCurve(2)
    assert logic.result().evidence.edited_frames == [2]
    assert (logic.labels() == 1).sum() == pytest.approx(0.64 * (before == 1).sum(), rel=0.1)
    logic.frame = 4
    logic.correctOutline(2)
    assert logic.result().evidence.edited_frames == [2, 9]


def test_a_nifti_file_that_add_data_has_misread_is_read_again(logic, tmp_path):
    series = phantom().series
    node = addData(
        logic.scene, path := tmp_path / "a.nii", series.pixels[0], np.diag([2.5, 2.5, 8, 1])
    )
    write_nifti(path, series.pixels, series.affine, series.times_s)
    logic.selectSeries(node)
    assert (logic.images.shape, logic.inputNodes()) == (series.pixels.shape, [logic.series])
    assert logic.images.affine == pytest.approx(series.affine, abs=1e-4)
    assert logic.selectSeries(node) is logic.series

    write_nifti(path, phantom(seed=1).series.pixels, series.affine)
    with pytest.raises(KidneyUNLSError, match="has changed"):
        logic.selectSeries(node)
    nibabel.save(nibabel.Nifti1Image(series.pixels.T, np.eye(4)), path)
    for volume in (node, addSequence(logic.scene, replace(series, affine=np.eye(4)))):
        with pytest.raises(KidneyUNLSError, match="placeholder"):
            logic.segment(volume)


def test_the_warp_of_stacked_frames_is_not_copied(logic):
    series = phantom().series
    stack = logic.scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", "v")
    fillVolume(stack, series.pixels[:, 0], series.affine)
    stack.SetAndObserveTransformNodeID(
        logic.scene.AddNewNodeByClass("vtkMRMLGridTransformNode").GetID()
    )
    assert Browsing.proxyOf(logic.selectSeries(stack)).GetParentTransformNode() is None


def test_what_the_reader_found_survives_the_scene_and_whose_it_is_does_not(
    application, logic, tmp_path
):
    aorta = Series(phantom().series.pixels[:5, :, :9, :9], phantom().series.affine, np.arange(5.0))
    series = replace(
        phantom().series,
        protocol=Protocol(flip_deg=12, tr_s=0.004),
        unmeasurable_frames={13: "Its flip angle differs."},
        arterial_slice=aorta,
    )
    logic.addSeries(series, "Roe, Jane")
    assert logic.whose(logic.series) == "Roe, Jane"
    application.saveChanges(path := tmp_path / "a.mrml")
    assert not any(
        b"Roe" in file.read_bytes() + file.name.encode() for file in tmp_path.rglob("*.*")
    )
    images = (again := reopened(path)).images
    found = run(images.read(images.affine))
    assert (found.fingerprint, found.metadata()) == (series.fingerprint, series.metadata())
    assert (found.arterial_slice.fingerprint, again.whose(again.series)) == (aorta.fingerprint, "")


def test_our_nodes_sit_in_one_folder_and_go_with_it(logic):
    logic.segment(logic.addSeries(phantom().series))
    logic.measureFunction()
    tree = slicer.vtkMRMLSubjectHierarchyNode.GetSubjectHierarchyNode(logic.scene)
    logic.placeUnder(logic.series, study := tree.CreateStudyItem(tree.GetSceneItemID(), "Study"))
    kinds = ("Sequence", "Volume", "Segmentation", "Table", "PlotChart")
    nodes = [node for kind in kinds for node in logic.scene.GetNodesByClass(f"vtkMRML{kind}Node")]
    (folder,) = {tree.GetItemParent(tree.GetItemByDataNode(node)) for node in nodes}
    assert (tree.GetItemParent(folder), logic.inputNodes()) == (study, [logic.series])

    tree.RemoveItem(study)
    kinds = (*kinds, "Text", "SequenceBrowser")
    assert not [
        node for kind in kinds for node in logic.scene.GetNodesByClass(f"vtkMRML{kind}Node")
    ]
