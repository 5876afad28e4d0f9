import gzip
from dataclasses import replace

import nibabel as nib
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

from kidney_unls import KidneyUNLSError, ReadError, Series, read_series, write_labelmaps
from kidney_unls.io.frame_labels import from_multivolume
from kidney_unls.io.nifti import write_nifti
from kidney_unls.io.nrrd import write_nrrd
from support import data, phantom, real, reordered

AFFINE = np.array([[-1.6, 1.8, 0, 9], [1.2, 2.4, 0, -4], [0, 0, 5, 70], [0, 0, 0, 1]])
SERIES = Series(
    np.random.default_rng(0).integers(0, 100, (11, 3, 5, 6)).astype(np.int16),
    AFFINE,
    np.arange(11) * 2.5,
)


def assert_same(found, expected=SERIES):
    assert found.same_grid(expected)
    assert np.allclose(found.pixels, expected.pixels, atol=0.01)


def nifti(**header):
    image = nib.Nifti1Image(SERIES.pixels.T, AFFINE)
    for name, value in header.items():
        image.header[name] = value
    return image


@given(
    st.permutations(range(3)),
    st.tuples(*[st.booleans()] * 3),
    st.sampled_from(["u1", "i2", "i4", "f4", "f8"]),
    st.sampled_from(
        [("a.nii", write_nifti), ("a.nii.gz", write_nifti), ("a.seq.nrrd", write_nrrd)]
    ),
)
def test_what_is_written_reads_back(tmp_path_factory, order, flips, dtype, kind):
    series = reordered(SERIES, order, flips)
    kind[1](
        path := tmp_path_factory.mktemp("ü 腎") / kind[0],
        series.pixels.astype(dtype),
        series.affine,
        series.times_s,
    )
    assert_same(found := read_series(path), series)
    assert found.pixels.dtype == dtype
    assert found.times_s == pytest.approx(series.times_s)


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd"])
@pytest.mark.parametrize("as_vector", [False, True])
def test_files_written_by_itk_have_no_times(tmp_path, name, as_vector):
    write_nifti(tmp_path / "ours.nii", SERIES.pixels, AFFINE)
    image = sitk.ReadImage(str(tmp_path / "ours.nii"))
    sitk.WriteImage(
        sitk.Compose([image[:, :, :, n] for n in range(11)]) if as_vector else image,
        str(tmp_path / name),
    )
    assert_same(found := read_series(tmp_path / name))
    assert found.times_s is None


@pytest.mark.parametrize(
    ("step", "unit", "expected"),
    [
        (2500, "msec", 2.5),
        (0, "sec", None),
        (3, "unknown", None),
        (0.15, "sec", None),
        (2500, "sec", None),
    ],
)
def test_nifti_time_steps(tmp_path, step, unit, expected):
    image = nifti()
    image.header.set_xyzt_units("mm", unit)
    image.header["pixdim"][4] = step
    image.to_filename(tmp_path / "a.nii")
    times = read_series(tmp_path / "a.nii").times_s
    assert (None if times is None else times[1]) == expected


def test_nifti_in_metres_big_endian_and_scaled(tmp_path):
    header = nib.Nifti1Header(endianness=">")
    header.set_data_dtype("i2")
    header.set_xyzt_units("meter")
    nib.Nifti1Image(SERIES.pixels.T + 0.5, np.diag([1e-3] * 3 + [1]) @ AFFINE, header).to_filename(
        tmp_path / "a.nii"
    )
    assert_same(read_series(tmp_path / "a.nii"), replace(SERIES, pixels=SERIES.pixels + 0.5))


def test_frame_2_comes_before_frame_10(tmp_path):
    for number, frame in enumerate(SERIES.pixels):
        write_nifti(tmp_path / f"frame {number}.nii.gz", frame, AFFINE)
    write_nifti(tmp_path / "mask.nii.gz", SERIES.pixels[0], AFFINE)
    assert_same(read_series(tmp_path))


def test_a_real_multivolume():
    series = read_series(data("formats/multivolume/QINProstate001-phantom.nrrd"))
    assert series.pixels.shape == (60, 1, 12, 9)
    assert np.diff(series.times_s) == pytest.approx(4.27, abs=0.01)
    assert series.affine[:3, 3] == pytest.approx([128.578, 145.59, -66.973])


def test_frame_labels_that_are_not_times():
    def attributes(tag, unit):
        keys = (
            "FrameIdentifyingDICOMTagName",
            "FrameIdentifyingDICOMTagUnits",
            "FrameLabels",
            "DICOM.RepetitionTime",
        )
        return {
            f"MultiVolume.{k}": v
            for k, v in zip(keys, (tag, unit, "0,500,1000", "500"), strict=True)
        }

    assert from_multivolume(attributes("Time", "ms"), 3) == (None, None)
    assert from_multivolume(attributes("TemporalPositionIdentifier", "count"), 3) == (None, None)
    with pytest.raises(Exception, match="differ in EchoTime"):
        from_multivolume(attributes("EchoTime", "ms"), 3)


def test_frames_saved_as_slices_are_recognised_and_true_slices_are_not(tmp_path):
    for series in (phantom().series, real("pisa")[0]):
        write_nifti(tmp_path / "stack.nii", series.pixels[:, 0], series.affine)
        assert_same(read_series(tmp_path / "stack.nii"), series)
        assert "read as frames" in read_series(tmp_path / "stack.nii").account.notes[0]
        assert read_series(tmp_path / "stack.nii", third_axis="space").frames == 1
    volume = real("volunteer3d")[0]
    for slices in (slice(None), slice(8, 16)):
        write_nifti(tmp_path / "volume.nii", volume.pixels[14, slices], volume.affine)
        assert read_series(tmp_path / "volume.nii").frames == 1


def test_slices_that_look_alike_stay_slices_unless_contrast_arrives(tmp_path):
    volume = real("volunteer3d")[0]
    thin = np.linspace(volume.pixels[14, 11], volume.pixels[14, 13], 20)
    write_nifti(tmp_path / "thin.nii", thin, volume.affine)
    found = read_series(tmp_path / "thin.nii")
    assert (found.frames, "read as slices" in found.account.notes[0]) == (1, True)
    assert read_series(tmp_path / "thin.nii", third_axis="time").frames == 20


def corrupt(data):
    packed = bytearray(gzip.compress(data, 0))
    packed[-100] ^= 1
    return packed


def huge(data):
    header = nib.Nifti1Header(data[:348])
    header.set_data_shape((512, 512, 200, 900))
    return gzip.compress(header.binaryblock + data[348:])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: gzip.compress(data)[:-200], "truncated or damaged"),
        (lambda _: b"", "truncated or damaged"),
        (corrupt, "truncated or damaged"),
        (huge, "limits are"),
        (
            lambda _: gzip.compress(nib.Nifti1Image(SERIES.pixels.T, None).to_bytes()),
            "right and left",
        ),
        (
            lambda _: gzip.compress(nib.Nifti1Image(SERIES.pixels.T * np.nan, AFFINE).to_bytes()),
            "NaN",
        ),
        (lambda _: gzip.compress(nifti(xyzt_units=2 + 32).to_bytes()), "not time"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, damage, cause):
    (tmp_path / "bad.nii.gz").write_bytes(damage(nifti().to_bytes()))
    with pytest.raises(ReadError, match=f"bad.nii.gz: .*{cause}"):
        read_series(tmp_path / "bad.nii.gz")


def test_a_nrrd_without_geometry_is_refused(tmp_path):
    nrrd.write(str(tmp_path / "a.nrrd"), SERIES.pixels)
    with pytest.raises(ReadError, match="right and left"):
        read_series(tmp_path / "a.nrrd")


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd", "a.seg.nrrd"])
def test_itk_finds_an_exported_frame_on_the_same_grid(tmp_path, name):
    write_labelmaps(
        labels := replace(SERIES, pixels=(SERIES.pixels % 4).astype(np.uint8)),
        tmp_path / name,
        frame=2,
    )
    image = sitk.ReadImage(str(tmp_path / name))
    assert np.array_equal(sitk.GetArrayFromImage(image), labels.pixels[2])
    assert image.TransformIndexToPhysicalPoint((1, 2, 1)) == pytest.approx(
        (AFFINE @ (1, 2, 1, 1))[:3] * (-1, -1, 1), abs=1e-3
    )


@pytest.mark.parametrize("write", [write_nifti, write_nrrd])
@pytest.mark.parametrize(
    "affine",
    [np.eye(4), np.diag([-1.0, -1, 1, 1]), np.diag([1.5, 1.5, 4, 1]), np.eye(4)[[0, 2, 1, 3]]],
)
def test_placeholder_geometry_is_refused_for_images_but_not_for_labels(tmp_path, write, affine):
    path = tmp_path / ("a.nii" if write is write_nifti else "a.nrrd")
    write(path, SERIES.pixels, affine)
    with pytest.raises(ReadError, match=r"placeholder.*dcm2niix"):
        read_series(path)
    write(path, SERIES.pixels % 4, affine)
    assert np.array_equal(read_series(path).affine, affine)


def test_true_geometry_that_looks_plain_is_believed(tmp_path):
    isotropic = np.eye(4)
    isotropic[:3, 3] = (-90, 20, 35)
    for affine in (isotropic, np.diag([-0.8, 0.8, 3, 1]), np.diag([-1.2, -1.2, 5, 1])):
        write_nifti(tmp_path / "a.nii", SERIES.pixels, affine)
        assert np.allclose(read_series(tmp_path / "a.nii").affine, affine)
    assert read_series(data("formats/multivolume/DRO3min5secinf.nrrd")).protocol.tr_s == 0.005


@pytest.mark.parametrize("flips", [(-1, 1, 1), (-1, -1, 1), (1, 1, -1)])
def test_a_qform_and_sform_that_mirror_each_other_are_refused(tmp_path, flips):
    (image := nifti()).set_qform(AFFINE * (*flips, 1), "scanner", update_affine=False)
    image.to_filename(tmp_path / "a.nii")
    with pytest.raises(ReadError, match=r"mirror each other.*fslorient"):
        read_series(tmp_path / "a.nii")


@pytest.mark.parametrize("sform_code", ["scanner", "aligned"])
@pytest.mark.parametrize("change", [(0, 3, 12.0), (1, 2, 2.0)], ids=["shifted", "sheared"])
def test_labels_overlay_their_input_in_nibabel_and_itk(tmp_path, change, sform_code):
    sform = AFFINE.copy()
    sform[change[:2]] += change[2]
    image = nib.Nifti1Image(SERIES.pixels[0].T, sform)
    image.set_sform(sform, sform_code)
    image.set_qform(AFFINE, "scanner", update_affine=False)
    image.to_filename(source := tmp_path / "in.nii")
    series = read_series(source)
    labels = replace(series, pixels=np.ones(series.pixels.shape, np.uint8))
    write_labelmaps(labels, target := tmp_path / "out.nii.gz", frame=0)
    assert np.array_equal(nib.load(target).affine, nib.load(source).affine)
    ours, theirs = (
        sitk.ReadImage(str(path)).TransformIndexToPhysicalPoint((5, 4, 2))
        for path in (target, source)
    )
    assert ours == pytest.approx(theirs, abs=1e-4)


@pytest.mark.parametrize(
    "typed", ["2.5", "2,5", " 0,2.5,5 ", "0 2,5 5", "0; 2,5; 5", "0, 2.5, 5,", "10\n12.5\n15"]
)
def test_times_as_people_type_them(typed):
    series = Series(SERIES.pixels[:3], AFFINE)
    assert series.with_times(typed).times_s.tolist() == [0, 2.5, 5]


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        (0.15, "No contrast passage"),
        (2500, "No contrast passage"),
        ("800", "No contrast passage"),
        ("0,2,4,6", "4 times for 11 frames"),
        ("soon", "seconds between frames"),
    ],
)
def test_times_that_cannot_be_right_are_refused(typed, cause):
    with pytest.raises(KidneyUNLSError, match=cause):
        SERIES.with_times(typed)


def test_a_shorter_series_leaves_no_frames_of_an_earlier_export(tmp_path):
    labels = Series((SERIES.pixels % 4).astype(np.uint8), AFFINE)
    write_labelmaps(labels, tmp_path / "a.seg.nrrd")
    shorter = replace(labels, pixels=labels.pixels[:2])
    written = write_labelmaps(shorter, tmp_path / "a.seg.nrrd", overwrite=True)
    assert sorted(tmp_path.glob("*.nrrd")) == written
