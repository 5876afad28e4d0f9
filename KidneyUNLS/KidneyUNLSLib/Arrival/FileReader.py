"""4D NIfTI through Add Data and drag and drop. Slicer's own reader takes only the first frame."""

from __future__ import annotations

from typing import Any

import vtk
from slicer.i18n import tr as _

from .Opening import openSeries

_ABOVE_VOLUMES = 0.6  # Slicer's Volumes reader says 0.57 for .nii.gz


class KidneyUNLSFileReader:
    """Slicer finds it by its name in the entry file, and defines its methods."""

    def __init__(self, parent: Any) -> None:
        self.parent = parent

    def description(self) -> str:
        return _("DCE-MRI series (KidneyUNLS)")

    def fileType(self) -> str:
        return "KidneyUNLSSeries"

    def extensions(self) -> list[str]:
        return [f"{self.description()} (*.nii *.nii.gz)"]

    def canLoadFileConfidence(self, path: str) -> float:
        header = vtk.vtkNIFTIImageReader()
        if not (self.parent.supportedNameFilters(path) and header.CanReadFile(path)):
            return 0.0
        header.SetFileName(path)
        header.UpdateInformation()
        return _ABOVE_VOLUMES if header.GetTimeDimension() > 1 else 0.0

    def load(self, properties: dict[str, Any]) -> bool:
        node = openSeries(lambda logic: logic.loadSeries(properties["fileName"]), self._report)
        self.parent.loadedNodes = [] if node is None else [node.GetID()]
        return node is not None

    def _report(self, message: str) -> None:
        self.parent.userMessages().AddMessage(vtk.vtkCommand.ErrorEvent, message)
