"""NIfTI files. nibabel handles the header, and ISA-L the compression, several times zlib's speed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import DAMAGED, KidneyUNLSError, reading
from ..core.series import SIMULATED_MARK, Series, check_size
from ..core.times import UNKNOWN, credible
from .exam.scan import Scan
from .frame_labels import SECONDS
from .placement import MILLIMETRES, NO_ORIENTATION, REMEDY, doubt_about
from .sources import File, path_of

_PLACEMENT_FIELDS = (
    *("qform_code", "quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
    *("sform_code", "srow_x", "srow_y", "srow_z", "pixdim"),
)
_MIRRORED = (
    "Its qform and sform mirror each other, so programs disagree on which side is which. Copy the "
    f"right one over the other (fslorient -copyqform2sform, or -copysform2qform). Or: {REMEDY}"
)
_EVEN_STEPS_S = 0.01  # steps that differ by less are one step, rounded


def open_nifti(file: File) -> Scan:
    """Read the header."""
    header = _header(file)
    sizes = (*map(int, header.get_data_shape()), 1, 1)
    if min(sizes) < 1:
        raise KidneyUNLSError(DAMAGED)
    if sum(size > 1 for size in sizes[3:]) > 1:
        raise KidneyUNLSError("It has a fifth axis. Save one echo or contrast as a 4D file.")
    shape = (prod(sizes[3:]), *sizes[2::-1])
    check_size(shape)
    if header["sform_code"] == 0 != header["qform_code"] and not (header["pixdim"][1:4] > 0).all():
        raise KidneyUNLSError("The voxel spacing is missing or zero.")
    length_unit, time_unit = header.get_xyzt_units()
    if time_unit in ("hz", "ppm", "rads") and shape[0] > 1:
        raise KidneyUNLSError(f"Its fourth axis is in {time_unit}, not time.")
    step = float(str(header["pixdim"][4])) * SECONDS.get(time_unit, 0)
    # ITK, and so most converters, write exactly 1 s for a step that they do not know.
    times = UNKNOWN if step == 1 else credible(np.arange(shape[0]) * step, "NIfTI header")
    unbelieved = (
        f"The header's time step of {step:g} s is not that of a contrast passage, and is not used."
    )

    header = type(header)(header.binaryblock)  # with nibabel's repairs, which invent a spacing
    if header["sform_code"] == 0 and header["qform_code"] == 0:
        raise KidneyUNLSError(NO_ORIENTATION)
    affine = header.get_best_affine()
    affine[:3] *= MILLIMETRES.get(length_unit, 1)
    fields = {name: np.nan_to_num(header[name]).tolist() for name in _PLACEMENT_FIELDS}
    return Scan(
        files=[file],
        shape=shape,
        affine=affine,
        times=times,
        notes=(unbelieved,) * (times is UNKNOWN and shape[0] > 1 and step not in (0, 1)),
        read=partial(_frames, file, header, shape),
        simulated=header["descrip"].item().startswith(SIMULATED_MARK.encode()),
        nifti_placement={"affine": affine.tolist(), "unit": length_unit, "fields": fields},
        doubt=doubt_about(affine) or (_MIRRORED if _forms_mirror(header, shape) else None),
    )


def write_nifti(
    path: Path, values: Array, grid: Series | Array, times_s: Array | None = None, note: str = ""
) -> None:
    """Write (frame, k, j, i) or (k, j, i) on a series' grid, or under an affine.

    NIfTI holds one time step. It is 0, for unknown, unless the frames are evenly spaced.
    """
    import nibabel as nib
    from isal import igzip

    header = nib.Nifti1Header()
    header.set_data_shape(values.shape[::-1])
    header.set_data_dtype(values.dtype)
    _place(header, grid)
    header["pixdim"][4:] = (0, 1, 1, 1)
    if times_s is not None and len(times_s) > 1 and np.ptp(np.diff(times_s)) < _EVEN_STEPS_S:
        header["pixdim"][4] = times_s[-1] / (len(times_s) - 1)
    header["descrip"] = note.encode()[:79]
    with path.open("wb") as stream:
        packed = path.name.lower().endswith(".gz")
        with igzip.IGzipFile("", "wb", 1, stream, mtime=0) if packed else stream as target:
            header.write_to(target)
            for part in values:
                target.write(np.ascontiguousarray(part, header.get_data_dtype()).data)


def _place(header: Any, grid: Series | Array) -> None:
    """So that the file overlays its input in nibabel, which reads the sform, and in ITK."""
    affine, placement = (
        (grid.affine, grid.nifti_placement) if isinstance(grid, Series) else (grid, None)
    )
    if placement is not None and np.array_equal(placement["affine"], affine):
        for name, value in placement["fields"].items():
            header[name] = value
        header.set_xyzt_units(placement["unit"], "sec")
        return
    # A qform holds no shear. ITK reads a sheared DICOM stack along the slices' normal.
    normal = np.cross(affine[:3, 0], affine[:3, 1])
    normal *= np.sign(normal @ affine[:3, 2]) / np.linalg.norm(normal)
    upright = np.array(affine, float)
    upright[:3, 2] = normal * np.linalg.norm(affine[:3, 2])
    header.set_qform(upright, "scanner")
    header.set_sform(affine, "scanner")
    header.set_xyzt_units("mm", "sec")


@contextmanager
def _opened(file: File) -> Iterator[IO[bytes]]:
    from isal import igzip

    with file.open("rb") as stream:
        yield igzip.open(stream) if file.name.lower().endswith(".gz") else stream


def _header(file: File) -> Any:
    import nibabel as nib

    with _opened(file) as stream:
        start = stream.read(nib.Nifti2Header.sizeof_hdr)
    for kind in (nib.Nifti1Header, nib.Nifti2Header):
        if kind.may_contain_header(start):
            return kind(start[: kind.sizeof_hdr], check=False)
    raise KidneyUNLSError(DAMAGED)


def _frames(file: File, header: Any, shape: tuple[int, ...]) -> Iterator[Array]:
    with reading(path_of(file)), _opened(file) as stream:
        dtype, (slope, intercept) = header.get_data_dtype(), header.get_slope_inter()
        frame_bytes = prod(shape[1:]) * dtype.itemsize
        stream.seek(header.get_data_offset() or header.single_vox_offset)
        for _ in range(shape[0]):
            if len(stored := stream.read(frame_bytes)) < frame_bytes:
                raise KidneyUNLSError(DAMAGED)
            frame = np.frombuffer(stored, dtype).reshape(shape[1:])
            is_scaled = slope is not None and (slope, intercept) != (1, 0)
            yield frame * np.float32(slope) + np.float32(intercept) if is_scaled else frame
        stream.read(1)  # gzip checks its sum only at the end


def _forms_mirror(header: Any, shape: tuple[int, ...]) -> bool:
    """Whether an axis runs one way in the qform and the other way in the sform."""
    if header["qform_code"] == 0 or header["sform_code"] == 0:
        return False
    qform, sform = header.get_qform()[:3, :3], header.get_sform()[:3, :3]
    has_extent = np.array(shape[:0:-1]) > 1
    other_hand = has_extent.all() and np.linalg.det(qform) * np.linalg.det(sform) < 0
    return bool(other_hand or ((qform * sform).sum(axis=0) < 0)[has_extent].any())
