import copy
import shutil
import tracemalloc
from contextlib import suppress
from pathlib import Path
from unittest.mock import ANY

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydicom.dataelem import RawDataElement
from pydicom.uid import RLELossless, generate_uid

from kidney_unls import ReadError, read_series
from kidney_unls.io.dicom.elements import PIXEL_DATA, items_of, read_layout
from kidney_unls.io.nifti import write_nifti
from mock_exam import Exam, clock, marked
from support import data

FRAMES, SLICES = 5, 3
PIXELS = np.random.default_rng(0).integers(0, 900, (FRAMES, SLICES, 16, 24)).astype(np.int16)
TIMES = [0, 2, 4.5, 9, 20]


@pytest.fixture
def images():
    """A small oblique series on a real GE header, by (frame, slice). It has no times yet."""
    template = pydicom.dcmread(data("dce/pisa/dicom/I00"))
    del template.TriggerTime, template.TemporalPositionIdentifier
    template.Rows, template.Columns = PIXELS.shape[2:]
    template.PixelSpacing, template.ImageOrientationPatient = [2, 3], [0.8, 0.6, 0, 0, 0, -1]
    made = {}
    for frame, k in np.ndindex(FRAMES, SLICES):
        image = made[frame, k] = copy.deepcopy(template)
        image.SOPInstanceUID, image.InstanceNumber = generate_uid(), frame * SLICES + k + 1
        image.ImagePositionPatient = [10 - 3 * k, 20 + 4 * k, 30]
        image.PixelData = PIXELS[frame, k].tobytes()
    return made


def save(images, folder):
    """Under names in no useful order."""
    folder.mkdir(parents=True, exist_ok=True)
    for image in images.values():
        image.save_as(folder / f"{generate_uid()[-9:]}.dcm")
    return folder


def each(images, **attributes):
    for (frame, _), image in images.items():
        for name, value in attributes.items():
            setattr(image, name, value(frame) if callable(value) else value)
    return images


@pytest.mark.parametrize(
    ("name", "shape", "step"),
    [
        ("ge_classic", (2, 8), None),
        ("philips_classic", (5, 2), None),
        ("philips_enhanced", (4, 8), 3),
        ("siemens_xa_enhanced", (4, 6), 0.5),
    ],
)
def test_real_scanners(name, shape, step):
    series = read_series(data(f"formats/{name}"))
    assert series.pixels.shape[:2] == shape
    assert (
        series.times_s is None
        if step is None
        else np.diff(series.times_s) == pytest.approx(step, abs=0.01)
    )


def test_pisa_lies_on_its_references_grid_and_one_file_opens_it_all():
    series = read_series(data("dce/pisa/dicom/I07"))
    assert series.same_grid(read_series(data("dce/pisa/reference.nii.gz")))
    assert (series.pixels.dtype, series.time_source) == (np.int16, "DICOM TriggerTime")
    assert series.times_s[[1, -1]] == pytest.approx([1.47, 27.933])


def test_geometry_agrees_with_itk(images, tmp_path):
    series = read_series(save(images, tmp_path / "all"))
    first = save({key: image for key, image in images.items() if key[0] == 0}, tmp_path / "first")
    itk = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(first)))
    assert np.array_equal(series.pixels, PIXELS)
    assert series.times_s is None  # TR x frame is no time
    assert (series.affine @ (5, 7, 2, 1))[:3] * (-1, -1, 1) == pytest.approx(
        itk.TransformIndexToPhysicalPoint((5, 7, 2))
    )


def test_labels_of_a_sheared_stack_overlay_it_in_itk(images, tmp_path):
    for (_, k), image in images.items():
        image.ImagePositionPatient[2] += 2 * k
    first = save({key: image for key, image in images.items() if key[0] == 0}, tmp_path / "first")
    series = read_series(first)
    write_nifti(tmp_path / "labels.nii.gz", series.pixels[0], series)
    assert read_series(tmp_path / "labels.nii.gz").same_grid(series)
    ours, theirs = (
        sitk.ReadImage(files).TransformIndexToPhysicalPoint((23, 15, 2))
        for files in (
            str(tmp_path / "labels.nii.gz"),
            sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(first)),
        )
    )
    assert ours == pytest.approx(theirs, abs=0.01)


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["AcquisitionTime", "ContentTime", "TriggerTime"]),
    st.sampled_from([30_000, 86_395]),
)
def test_times_from_any_clock_also_across_midnight(images, tmp_path_factory, name, start):
    images = copy.deepcopy(images)
    each(
        images,
        **{name: lambda n: TIMES[n] * 1000 if name == "TriggerTime" else clock(start + TIMES[n])},
    )
    each(images, InstanceNumber=(lambda n: 9 - n) if name != "ContentTime" else 1)
    series = read_series(save(images, tmp_path_factory.mktemp("times")))
    assert np.array_equal(series.pixels, PIXELS)
    assert (series.times_s.tolist(), series.time_source) == (TIMES, f"DICOM {name}")


def test_a_cardiac_trigger_delay_is_neither_order_nor_time(images, tmp_path):
    series = read_series(save(each(images, TriggerTime=lambda n: 300 + n * 7 % 5), tmp_path))
    assert np.array_equal(series.pixels, PIXELS)
    assert series.times_s is None


def test_nested_folders_strays_copies_and_one_series_a_frame(images, tmp_path):
    each(
        images,
        SeriesInstanceUID=lambda n: f"1.2.{9 - n}",
        SeriesNumber=lambda n: n + 8,
        InstanceNumber=1,
    )
    each(images, SeriesDescription=lambda n: f"twist_TT={TIMES[n]}s")
    folder = tmp_path / "病人 Müller"
    save(images, folder / "a b" / "c")
    save({0: images[1, 1]}, folder / "copy")
    for name in ("Thumbs.db", "._IM1.dcm", "notes.txt", "DICOMDIR"):
        (folder / name).write_bytes(b"stray" * 40)
    assert np.array_equal(read_series(folder).pixels, PIXELS)


def test_one_series_a_frame_with_a_name_for_each_phase(images, tmp_path):
    each(images, SeriesInstanceUID=lambda n: f"1.2.{n}", AcquisitionTime=lambda n: clock(TIMES[n]))
    each(images, SeriesDescription=lambda n: ("pre", "art", "ven", "late", "delayed")[n])
    assert np.array_equal(read_series(save(images, tmp_path)).pixels, PIXELS)


def test_scales_that_differ_between_frames(images, tmp_path):
    each(images, RescaleSlope=lambda n: n + 1, RescaleIntercept=-3)
    slopes = np.arange(1, FRAMES + 1)[:, None, None, None]
    assert np.array_equal(read_series(save(images, tmp_path / "ge")).pixels, PIXELS * slopes - 3)
    for (frame, _), image in each(
        images, Manufacturer="Philips Medical Systems", RescaleIntercept=0
    ).items():
        image.private_block(0x2005, "Philips MR Imaging DD 001", create=True).add_new(
            0x0E, "FL", 0.5**frame
        )
    assert np.allclose(
        read_series(save(images, tmp_path / "philips")).pixels, PIXELS * 2 ** (slopes - 1)
    )


def test_a_compressed_enhanced_file_with_a_scale(tmp_path):
    enhanced = pydicom.dcmread(next(data("formats/philips_enhanced").iterdir()))
    enhanced.compress(RLELossless)
    assert np.array_equal(
        read_series(save({0: enhanced}, tmp_path)).pixels,
        read_series(data("formats/philips_enhanced")).pixels,
    )


def test_reading_takes_little_more_memory_than_the_pixels(tmp_path):
    exam, volume = Exam(tmp_path), marked(0, slices=2, size=256)
    exam.write(exam.images(1, "pre", [volume], [0]))
    exam.write(exam.images(2, "dyn", [volume] * 30, range(30, 60)))
    read_series(tmp_path, series="S1")  # for the imports
    tracemalloc.start()
    pixels = read_series(tmp_path).pixels
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * pixels.nbytes


def test_the_dynamic_series_is_chosen_from_a_study(images, tmp_path):
    save(images, tmp_path)
    scout = {key: image for key, image in copy.deepcopy(images).items() if key[0] == 0}
    save(each(scout, SeriesInstanceUID="1.2.3", EchoTime=80), tmp_path)
    save(each(images, ImageType=["ORIGINAL", "PRIMARY", "P"]), tmp_path)
    assert read_series(tmp_path).pixels.shape == PIXELS.shape


@pytest.mark.parametrize(
    "change",
    [
        {"EchoTime": 2.4},
        {"StudyInstanceUID": "1.2"},
    ],
)
def test_rival_series_are_listed_and_can_be_picked(images, tmp_path, change):
    save(images, tmp_path)
    save(each(images, **change), tmp_path)
    with pytest.raises(ReadError, match="--series") as error:
        read_series(tmp_path)
    assert len(error.value.choices) == 2
    assert np.array_equal(read_series(tmp_path, series=2).pixels, PIXELS)


@pytest.mark.parametrize("gone", [[(2, 1)], [(2, 0), (3, 1), (3, 2)]])
def test_a_missing_image_is_an_error(images, tmp_path, gone):
    each(images, TemporalPositionIdentifier=lambda n: n + 1)
    with pytest.raises(ReadError, match="image is missing"):
        read_series(
            save({key: image for key, image in images.items() if key not in gone}, tmp_path)
        )


def test_a_missing_slice_is_an_error(tmp_path):
    shutil.copytree(
        data("formats/ge_classic"),
        tmp_path / "ge",
        ignore=shutil.ignore_patterns("*-0003-*", "*-0045-*"),
    )
    with pytest.raises(ReadError, match="slice is missing"):
        read_series(tmp_path / "ge")
    (tmp_path / "ge").chmod(0o755)


@pytest.mark.parametrize("length", [0, 100, 200, 1500, -10])
def test_a_truncated_file_is_named(images, tmp_path, length):
    file = next(save(images, tmp_path).iterdir())
    file.write_bytes(file.read_bytes()[:length])
    with pytest.raises(ReadError, match=f"{file.name}.*truncated"):
        read_series(tmp_path)


def test_missing_spacing_is_named(images, tmp_path):
    del images[1, 1].PixelSpacing
    with pytest.raises(ReadError, match=r"\.dcm.*no pixel spacing"):
        read_series(save(images, tmp_path))


def test_a_huge_series_is_refused_from_its_headers(images, tmp_path):
    with pytest.raises(ReadError, match="limits are"):
        read_series(save(each(images, Rows=30_000, Columns=30_000), tmp_path))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name",
    [
        *("MR_small_implicit", "MR_small_bigendian", "MR_small_RLE", "CT_small", "image_dfl"),
        *("UN_sequence", "rtplan", "test-SR", "ExplVR_LitEndNoMeta"),
        "SC_rgb_jpeg",  # says that it is explicit, and is implicit
    ],
)
def test_attributes_are_found_where_pydicom_finds_them(name):
    def ours(elements, order):
        return {
            tag: value if tag not in sequences else [ours(i, order) for i in items_of(value, order)]
            for tag, (_, value) in elements.items()
            if tag >> 16 != 2
        }

    def theirs(dataset):
        found = {}
        for tag in sorted(tag for tag in dataset.keys() if tag < PIXEL_DATA or dataset is not top):  # noqa: SIM118
            raw = dataset.get_item(tag, keep_deferred=True)
            if dataset[tag].VR == "SQ":
                sequences.add(tag)
                found[tag] = [theirs(item) for item in dataset[tag].value]
            else:
                found[tag] = raw.value or b"" if isinstance(raw, RawDataElement) else ANY
        return found

    path, sequences = Path(pydicom.__file__).parent / f"data/test_files/{name}.dcm", set()
    expected = theirs(top := pydicom.dcmread(path, force=True))
    with path.open("rb") as stream:
        layout = read_layout(stream)
    assert ours(layout.elements, layout.byte_order) == expected != {}


@settings(max_examples=40)
@given(st.integers(0, 1300), st.binary(min_size=1, max_size=8))
def test_a_damaged_header_gives_an_image_or_a_message(tmp_path_factory, at, garbage):
    stored = bytearray(data("formats/ge_classic/IM-0001-0001-0001.dcm").read_bytes())
    stored[at : at + len(garbage)] = garbage
    (file := tmp_path_factory.mktemp("damaged") / "a.dcm").write_bytes(stored)
    with suppress(ReadError):
        assert read_series(file).frames == 1
