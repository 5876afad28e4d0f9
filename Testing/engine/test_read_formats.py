"""Every reader and writer once. test_packaging.py runs this on old and new libraries too."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import highdicom as hd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid

import kidney_unls
from kidney_unls import KidneyUNLSError, read_series, write_labelmaps
from kidney_unls.cli import main
from kidney_unls.function.measurement import measurements_of
from kidney_unls.io.dicom.derived import Origin
from kidney_unls.io.dicom.export import write_dicom
from kidney_unls.io.dicom.maps import write_maps
from mock_exam import Exam, as_enhanced
from support import data, phantom

PIXELS = np.random.default_rng(0).integers(0, 4096, (2, 2, 16, 24)).astype(np.uint16)
UNLAWFUL = {"PatientSex": "U", "PatientBirthDate": "00000000", "StudyTime": "10:11:12"}
pytestmark = pytest.mark.filterwarnings("ignore")


def compress(image, method, folder):
    """Returns the transfer syntax."""
    writer = sitk.ImageFileWriter()
    writer.SetCompressor(method)
    stored = np.frombuffer(image.PixelData, "<u2").reshape(image.Rows, image.Columns)
    writer.Execute(sitk.GetImageFromArray(stored), str(folder / "donor.dcm"), True, 0)
    donor = pydicom.dcmread(folder / "donor.dcm")
    image["PixelData"] = donor["PixelData"]
    image.BitsStored, image.HighBit = 12, 11
    assert donor.file_meta.TransferSyntaxUID.is_compressed
    return donor.file_meta.TransferSyntaxUID


@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
@pytest.mark.parametrize(
    "storage",
    [
        "ImplicitVRLittleEndian",
        "ExplicitVRBigEndian",
        "DeflatedExplicitVRLittleEndian",
        "JPEG",
        "JPEG2000",
    ],
)
def test_dicom_reads_the_same_however_it_is_stored(tmp_path, storage, photometric):
    exam = Exam(tmp_path / "exam")
    images = exam.images(
        1,
        "dyn",
        4095 - PIXELS if photometric == "MONOCHROME1" else PIXELS,
        [0, 5],
        PhotometricInterpretation=photometric,
        SpacingBetweenSlices=0,
        RescaleSlope=1.5,
        RescaleIntercept=2,
    )
    for image in images:
        syntax = compress(image, storage, tmp_path) if "JPEG" in storage else getattr(uid, storage)
        if "Big" in storage:
            image.PixelData = np.frombuffer(image.PixelData, "<u2").byteswap().tobytes()
        exam.write([image], syntax)
    series = read_series(exam.folder)
    assert np.array_equal(series.pixels, PIXELS * 1.5 + 2)
    assert series.times_s.tolist() == [0, 5]
    file, _ = series.dicom_images[1][1]
    file.write_bytes(file.read_bytes()[:-40])
    with pytest.raises(KidneyUNLSError, match=f"{file.name}.*truncated"):
        read_series(exam.folder)


@pytest.mark.parametrize("name", ["philips_enhanced", "siemens_xa_enhanced"])
def test_enhanced_files_read_as_pydicom_decodes_them(name):
    series = read_series(data(f"formats/{name}"))
    file, index = series.dicom_images[2][3]
    stored = pydicom.dcmread(file).pixel_array[index]
    assert np.allclose(series.pixels[2, 3] / series.pixels[2, 3].max(), stored / stored.max())
    assert series.times_s is not None


@pytest.mark.parametrize("ending", [".nii", ".nii.gz", ".nrrd", ".seq.nrrd", ".seg.nrrd"])
def test_labelmaps_read_back(tmp_path, ending):
    labels = replace(phantom().series, pixels=phantom().labels)
    files = write_labelmaps(labels, tmp_path / f"labels{ending}")
    found = read_series(files)
    assert found.same_grid(labels)
    assert np.array_equal(found.pixels, labels.pixels)


@pytest.fixture(scope="module", params=["one slice, classic", "volume, enhanced, zipped"])
def exported(request, tmp_path_factory):
    """The series, its result and function, and the folder of its DICOM objects."""
    exam = Exam((folder := tmp_path_factory.mktemp("export")) / "exam")
    is_volume = "volume" in request.param
    simulated = kidney_unls.simulate_series(frames=12, size=96, slices=9 if is_volume else 1).series
    pixels = simulated.pixels[..., :-1, :-1] * (
        1500 / simulated.pixels.max()
    )  # planes end mid-byte
    name = {"SpecificCharacterSet": "ISO_IR 100", "PatientName": "Müller^Jo"}
    images = exam.images(5, "dyn", pixels, simulated.times_s, **UNLAWFUL, **name)
    exam.write([as_enhanced(images)] if is_volume else images)
    source = shutil.make_archive(folder / "exam", "zip", exam.folder) if is_volume else exam.folder
    series = read_series(source)
    result = kidney_unls.segment(series)
    function = kidney_unls.measure_function(series, result)
    function.numbers["flags"].append({"code": "", "kidney": "left", "message": "Look again."})
    write_dicom(series, result, function, folder, ["dicom-sr"])
    # Any map will do, and so short a scan has no fitted ones.
    flow = {"plasma_flow_ml_100ml_min": function.enhancement}
    write_maps(Origin(series), flow, function.frame, result, folder / "dicom_maps")
    return series, result, function, folder


def objects(folder, frame):
    (seg,), (report,), (flow,) = (
        folder.glob(pattern)
        for pattern in (f"dicom_seg/*_{frame:04}.dcm", "dicom_sr/*", "dicom_maps/*")
    )
    return seg, report, flow


def test_dicom_objects_join_the_study_and_refer_to_their_sources(exported):
    series, result, function, folder = exported
    seg, report, flow = map(pydicom.dcmread, objects(folder, function.frame))
    for one in (seg, report, flow):
        assert (one.StudyInstanceUID, one.PatientName, one.StudyTime) == (
            "1.2.3",
            "Müller^Jo",
            "101112",
        )
    assert (
        hd.sr.utils.find_content_items(report, value_type="IMAGE", recursive=True)[0]
        .ReferencedSOPSequence[0]
        .ReferencedSOPInstanceUID
        == seg.SOPInstanceUID
    )

    labels = np.zeros_like(result.labels[0])
    for one in (seg, flow):
        planes = one.pixel_array.reshape(-1, one.Rows, one.Columns)
        for groups, plane in zip(one.PerFrameFunctionalGroupsSequence, planes, strict=True):
            position = np.array(groups.PlanePositionSequence[0].ImagePositionPatient, float)
            k = round(np.linalg.solve(series.affine, [*position * (-1, -1, 1), 1])[2])
            file, index = series.dicom_images[function.frame][k]
            with file.open("rb") as stream:
                source = pydicom.dcmread(stream, stop_before_pixels=True)
            reference = groups.DerivationImageSequence[0].SourceImageSequence[0]
            assert reference.ReferencedSOPInstanceUID == source.SOPInstanceUID
            assert reference.get("ReferencedFrameNumber", 1) == index + 1
            if one is seg:
                labels[k][plane > 0] = groups.SegmentIdentificationSequence[
                    0
                ].ReferencedSegmentNumber
            else:
                assert np.array_equal(plane, function.enhancement[k])
    assert np.array_equal(labels, result.labels[function.frame])
    assert set(np.unique(labels)) == {0, 1, 2}


def test_a_results_folder_and_its_report_read_back(exported, tmp_path):
    series, result, function, _ = exported
    kidney_unls.write_results(series, result, tmp_path, function=function, extras=["series"])
    assert read_series(tmp_path / "input_series.nii.gz").fingerprint == series.fingerprint
    assert main(["function", str(tmp_path / "curves.csv")]) == 0
    assert main(["report", str(tmp_path)]) == 0
    assert "Left kidney" in (tmp_path / "report.html").read_text("utf-8")


def run_tool(name, *arguments):
    tool = shutil.which(
        name, path=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    )
    if tool is None:
        assert not os.environ.get("CI"), f"CI needs {name}"
        pytest.skip(f"{name} is not installed")
    done = subprocess.run([tool, *map(str, arguments)], capture_output=True, text=True, check=False)
    return done.stdout + done.stderr


def test_other_tools_validate_the_objects(exported):
    _, _, function, folder = exported
    kinds = ("Segmentation", "EnhancedSR", "ParametricMap")
    for file, kind in zip(objects(folder, function.frame), kinds, strict=True):
        said = run_tool("dciodvfy", file)
        assert kind in said
        assert "Error" not in said


def test_other_tools_read_the_same_numbers(exported, tmp_path):
    series, result, function, folder = exported
    seg, report, flow = objects(folder, function.frame)
    run_tool("segimage2itkimage", "--inputDICOM", seg, "--outputDirectory", tmp_path)
    run_tool("paramap2itkimage", "--inputDICOM", flow, "--outputDirectory", tmp_path)
    run_tool("tid1500reader", "--inputDICOM", report, "--outputMetadata", tmp_path / "sr.json")
    left = read_series(tmp_path / "2.nrrd", third_axis="space")
    assert np.count_nonzero(left.pixels) * left.spacing.prod() == pytest.approx(
        np.count_nonzero(result.labels[function.frame] == 2) * series.spacing.prod()
    )
    found = read_series(tmp_path / "pmap.nrrd", third_axis="space")
    assert found.same_grid(series)
    assert np.array_equal(found.pixels[0], function.enhancement)
    groups = json.loads((tmp_path / "sr.json").read_text())["Measurements"]
    for group, kidney in zip(groups, ("right", "left"), strict=True):
        ours = [
            one
            for one in measurements_of(function.numbers, kidney).values()
            if one.value is not None
        ]
        theirs = [
            float(one["value"])
            for one in group["measurementItems"]
            if "95%" not in one["quantity"]["CodeMeaning"]
        ]
        comments = [one["conceptValue"] for one in group["qualitativeEvaluations"]]
        assert ("Look again." in comments) == (kidney == "left")
        assert theirs == pytest.approx([one.value for one in ours], abs=0.006)
        assert (group["Laterality"]["CodeMeaning"].lower(), len(theirs) > 2) == (kidney, True)


def test_nothing_is_filed_under_a_patient_whose_files_took_the_place_of_those_read(tmp_path):
    exam = Exam(tmp_path)
    exam.add(1, "dyn", {0: 0, 1: 5})
    series = read_series(tmp_path)
    Exam(tmp_path).add(1, "dyn", {0: 0, 1: 5}, PatientID="another")
    with pytest.raises(KidneyUNLSError, match="another patient"):
        Origin(series)
