"""A MRML scene with Slicer's own logics, and no Qt."""

import tempfile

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


class Application:
    def __init__(self):
        self.scene = scene = slicer.vtkMRMLScene()
        self._temporary = tempfile.TemporaryDirectory()
        cache, dataIO = slicer.vtkCacheManager(), slicer.vtkDataIOManager()
        cache.SetRemoteCacheDirectory(self._temporary.name)
        dataIO.SetCacheManager(cache)
        scene.SetCacheManager(cache)
        scene.SetDataIOManager(dataIO)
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

    def save(self, path):
        assert self.scene.WriteToMRB(str(path))

    def load(self, path):
        assert self.scene.ReadFromMRB(str(path), True)
