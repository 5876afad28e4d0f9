"""An exam from Slicer's DICOM database, through our reader."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import slicer
from DICOMLib import DICOMLoadable, DICOMPlugin  # type: ignore[import-not-found]
from slicer.i18n import tr as _

from .Opening import openSeries

if TYPE_CHECKING:
    from kidney_unls.io.inventory import Inventory

# Slicer's own plugins say at most 1.05 for a time series, and the highest is loaded.
_ABOVE_SLICERS_OWN = 1.1
# Body Part Examined (DICOM PS3.16, annex L) in part, where it may hold a kidney. It may be empty.
_NEAR_A_KIDNEY = ("KIDNEY", "RENAL", "ABD", "PELVI", "URETER", "URINARY", "RETROPERI", "WHOLE")
_INSTANCES = "DICOM.instanceUIDs"


@dataclass
class _Dce:
    """One acquisition, which may span many of the database's series."""

    inventory: Inventory
    number: int
    node: Any = None


class KidneyUNLSDicomPlugin(DICOMPlugin):
    """Offers the DCE of an abdominal MR study. Slicer defines the methods."""

    def __init__(self) -> None:
        super().__init__()
        self.loadType = _("Kidney DCE-MRI (KidneyUNLS)")
        self.tags.update(
            modality="0008,0060",
            bodyPart="0018,0015",
            studyUID="0020,000D",
            instanceUID="0008,0018",
        )

    def examineForImport(self, fileLists: list[list[str]]) -> list[Any]:
        """A loadable for each chosen series that is part of a DCE, so that no other plugin takes it."""
        studies: dict[str, list[list[str]]] = {}
        for files in fileLists:
            if files and self._mayShowKidneys(files[0]):
                studies.setdefault(self._value(files[0], "studyUID"), []).append(files)
        return [
            self._loadable(dce, shared)
            for study, chosen in studies.items()
            for dce, own in _dcesOf(study)
            for files in chosen
            if (shared := [file for file in files if Path(file) in own])
        ]

    def examine(self, fileLists: list[list[str]]) -> list[Any]:
        """Slicer asks again by this older name whenever nothing was offered."""
        return []

    def load(self, loadable: Any) -> Any:
        dce = loadable.dce
        if dce.node is None or dce.node.GetScene() is None:
            dce.node = openSeries(lambda logic: self._add(logic, loadable), _showError)
        return dce.node

    def _add(self, logic: Any, loadable: Any) -> Any:
        series = loadable.dce.inventory.read(loadable.dce.number)
        sequence = logic.addSeries(series)
        # By these, Slicer's own DICOM exports refer to the images of the frame in view.
        for frame, images in enumerate(series.dicom_images):
            uids = dict.fromkeys(self._value(str(file), "instanceUID") for file, _index in images)
            sequence.GetNthDataNode(frame).SetAttribute(_INSTANCES, " ".join(uids))
        browser = slicer.modules.sequences.logic().GetFirstBrowserNodeForSequenceNode(sequence)
        proxy = browser.GetProxyNode(sequence)
        self.addSeriesInSubjectHierarchy(loadable, proxy)
        browser.Modified()
        tree = slicer.mrmlScene.GetSubjectHierarchyNode()
        logic.placeUnder(sequence, tree.GetItemParent(tree.GetItemByDataNode(proxy)))
        return sequence

    def _loadable(self, dce: _Dce, files: list[str]) -> Any:
        loadable = DICOMLoadable()
        loadable.dce, loadable.files = dce, files
        loadable.name = self.defaultSeriesNodeName(slicer.dicomDatabase.seriesForFile(files[0]))
        loadable.tooltip = _("Every frame of the DCE that this series belongs to, with its times")
        loadable.selected, loadable.confidence = True, _ABOVE_SLICERS_OWN
        return loadable

    def _mayShowKidneys(self, file: str) -> bool:
        part = self._value(file, "bodyPart").upper()
        near = not part or any(word in part for word in _NEAR_A_KIDNEY)
        return near and self._value(file, "modality") == "MR"

    def _value(self, file: str, tag: str) -> str:
        return slicer.dicomDatabase.fileValue(file, self.tags[tag])


def _showError(cause: str) -> None:
    advice = _("To view it without KidneyUNLS, tick Advanced and choose another reader.")
    slicer.util.errorDisplay(f"{cause}\n\n{advice}")


def _dcesOf(study: str) -> list[tuple[_Dce, set[Path]]]:
    """The study's likely DCEs, each with its files."""
    from kidney_unls.core.errors import KidneyUNLSError
    from kidney_unls.io.exam.choosing import contenders
    from kidney_unls.io.exam.content import SIGNAL
    from kidney_unls.io.exam.joining import FEWEST_DYNAMIC_FRAMES
    from kidney_unls.io.inventory import take_inventory
    from kidney_unls.io.sources import path_of

    database = slicer.dicomDatabase
    files = [
        file for uid in database.seriesForStudy(study) for file in database.filesForSeries(uid)
    ]
    try:
        inventory = take_inventory(files)
    except KidneyUNLSError:
        return []  # it is for Slicer's own plugins
    return [
        (
            _Dce(inventory, inventory.acquisitions.index(one) + 1),
            {path_of(file) for scan in one.scans for file in scan.files},
        )
        for one in contenders(inventory.acquisitions)
        if one.frames >= FEWEST_DYNAMIC_FRAMES and one.main.content in SIGNAL
    ]
