"""A MRML scene with Slicer's own logics, and no Qt."""

import re
import tempfile
from contextlib import contextmanager

import slicer
import vtk

LOGICS = {
    "SubjectHierarchy": "vtkSlicerSubjectHierarchyModuleLogic",
    "Volumes": "vtkSlicerVolumesLogic",
    "Segmentations": "vtkSlicerSegmentationsModuleLogic",
    "Markups": "vtkSlicerMarkupsLogic",
    "Sequences": "vtkSlicerSequencesLogic",
    "Tables": "vtkSlicerTablesLogic",
    "Plots": "vtkSlicerPlotsLogic",
}


@contextmanager
def loggedErrors():
    """What VTK and MRML report as errors meanwhile, which the desktop puts in its log."""
    before, window = vtk.vtkOutputWindow.GetInstance(), vtk.vtkStringOutputWindow()
    vtk.vtkOutputWindow.SetInstance(window)
    try:
        yield (errors := [])
    finally:
        vtk.vtkOutputWindow.SetInstance(before)
    errors += re.findall(r"ERROR: .*\n.*", window.GetOutput())


class Application:
    def __init__(self):
        self.scene = scene = slicer.vtkMRMLScene()
        self._temporary = tempfile.TemporaryDirectory()
        cache, dataIO = slicer.vtkCacheManager(), slicer.vtkDataIOManager()
        cache.SetRemoteCacheDirectory(self._temporary.name)
        dataIO.SetCacheManager(cache)
        scene.SetCacheManager(cache)
        scene.SetDataIOManager(dataIO)
        scene.RegisterNodeClass(slicer.vtkMRMLColorLegendDisplayNode())
        scene.AddNode(slicer.vtkMRMLCrosshairNode())
        layout = slicer.vtkMRMLLayoutNode()
        layout.SetSingletonTag("vtkMRMLLayoutNode")
        for number in range(50):
            layout.AddLayoutDescription(number, "<layout/>")
        scene.AddNode(layout)
        slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene, True)

        self.logic = slicer.vtkSlicerApplicationLogic()
        self.logic.SetMRMLScene(scene)
        self.logic.SetTemporaryPath(self._temporary.name)
        self.logic.SetSliceLogics(vtk.vtkCollection())
        self.logic.GetColorLogic().SetMRMLScene(scene)
        self.logic.GetColorLogic().AddDefaultColorNodes()
        self.logic.SetModuleLogic("Colors", self.logic.GetColorLogic())
        self.modules = {name: getattr(slicer, kind)() for name, kind in LOGICS.items()}
        for name, logic in self.modules.items():
            logic.SetMRMLApplicationLogic(self.logic)
            logic.SetMRMLScene(scene)
            self.logic.SetModuleLogic(name, logic)
        self._imported = False
        scene.AddObserver(scene.EndImportEvent, self._onImported)
        scene.AddObserver(scene.EndBatchProcessEvent, self._onSettled)
        scene.AddObserver(scene.NodeAboutToBeRemovedEvent, self._onRemoving)
        scene.AddObserver(scene.NodeAddedEvent, self._onAdded)

    def save(self, path):
        assert self.scene.WriteToMRB(str(path))

    def saveChanges(self, path):
        """As Ctrl+S does: an .mrml file, and beside it only the nodes that count as modified."""
        self.scene.SetRootDirectory(str(path.parent))
        for node in self.scene.GetNodesByClass("vtkMRMLStorableNode"):
            if node.GetSaveWithScene() and node.AddDefaultStorageNode() and node.GetStorageNode():
                storage = node.GetStorageNode()
                ending = storage.GetDefaultWriteFileExtension()
                storage.SetFileName(str(path.with_name(f"{node.GetName()}.{ending}")))
                assert not node.GetModifiedSinceRead() or storage.WriteData(node)
        assert self.scene.Commit(str(path))

    def load(self, path, clear=True):
        if path.suffix == ".mrb":
            assert self.scene.ReadFromMRB(str(path), clear)
        else:
            self.scene.SetURL(str(path))
            assert self.scene.Connect() if clear else self.scene.Import()

    # What the desktop's Qt layer does to the scene.

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _onAdded(self, scene, _, node):
        """The Data tree lists what is not hidden, and fails on the segments of what it lacks."""

        def onChanged(node, _):
            tree = slicer.vtkMRMLSubjectHierarchyNode.GetSubjectHierarchyNode(scene)
            if not tree.GetItemByDataNode(node):
                vtk.vtkOutputWindow.GetInstance().DisplayErrorText("ERROR: Data tree\nno item")

        if node.IsA("vtkMRMLDisplayableNode") and not (
            node.GetHideFromEditors() or scene.IsBatchProcessing()
        ):
            tree = slicer.vtkMRMLSubjectHierarchyNode.GetSubjectHierarchyNode(scene)
            tree.CreateItem(tree.GetSceneItemID(), node)
        if node.IsA("vtkMRMLSegmentationNode") and node.GetHideFromEditors():
            node.AddObserver(node.SegmentationChangedEvent, onChanged)

    def _onImported(self, *_):
        """A plot's controller drops a line."""
        self._imported = True
        for chart in self.scene.GetNodesByClass("vtkMRMLPlotChartNode"):
            if chart.GetNumberOfPlotSeriesNodes():
                chart.RemoveNthPlotSeriesNodeID(0)

    def _onSettled(self, *_):
        """A slice view's controller hides the first segmentation's segments, and the images."""
        imported, self._imported = self._imported, False
        if imported and (first := self.scene.GetFirstNodeByClass("vtkMRMLSegmentationNode")):
            first.GetDisplayNode().SetAllSegmentsVisibility(False)
        for composite in (
            self.scene.GetNodesByClass("vtkMRMLSliceCompositeNode") if imported else ()
        ):
            composite.SetBackgroundVolumeID(None)

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _onRemoving(self, scene, _, node):
        """The Data tree removes a node's item, and a segmentation's segments."""
        if scene.IsClosing() or node.IsA("vtkMRMLSubjectHierarchyNode"):
            return
        tree = slicer.vtkMRMLSubjectHierarchyNode.GetSubjectHierarchyNode(scene)
        if item := tree.GetItemByDataNode(node):
            tree.RemoveItem(item, False, False)
        if node.IsA("vtkMRMLSegmentationNode"):
            node.GetSegmentation().RemoveAllSegments()
