"""A series arrives as Slicer's other data does: from Add Data, the DICOM module or Sample Data.

This is imported as Slicer starts, so the engine is imported only when something is loaded.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import slicer

from .Opening import openSeries

_THUMBNAIL = Path(__file__).parents[2] / "Resources" / "Icons" / "KidneyUNLS.png"


def registerDicomPlugin() -> None:
    def newPlugin() -> Any:
        from .DicomPlugin import KidneyUNLSDicomPlugin

        return KidneyUNLSDicomPlugin()

    if not hasattr(slicer.modules, "dicomPlugins"):  # the first plugin to load makes it
        slicer.modules.dicomPlugins = {}
    slicer.modules.dicomPlugins["KidneyUNLSDicomPlugin"] = newPlugin


def registerSample() -> None:
    import SampleData  # type: ignore[import-not-found]

    SampleData.SampleDataLogic.registerCustomSampleDataSource(
        category="KidneyUNLS",
        sampleName="SimulatedKidneyDCE",
        uris=[],  # it is made on the spot
        fileNames=[],
        thumbnailFileName=str(_THUMBNAIL),
        customDownloader=lambda _source: openSeries(
            lambda logic: logic.loadSample(), slicer.util.errorDisplay
        ),
    )
