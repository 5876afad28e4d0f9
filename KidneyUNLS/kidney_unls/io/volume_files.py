"""Reads one NIfTI or NRRD file."""

from __future__ import annotations

from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from ..core.arrays import Array
from ..core.errors import KidneyUNLSError
from ..core.series import SIMULATED_MARK, Series, check_size
from . import frame_labels
from .frame_labels import SECONDS, UNKNOWN, Times

_NO_ORIENTATION = "It does not say how the patient lies, so right and left cannot be told."
_MILLIMETRES = {"meter": 1000.0, "m": 1000.0, "cm": 10.0, "micron": 0.001, "um": 0.001}


def is_volume_file(path: Path) -> bool:
    return path.name.lower().endswith((".nii", ".nii.gz", ".nrrd", ".nhdr"))


def read_volume_file(path: Path) -> Series:
    return _read_nrrd(path) if path.suffix.lower() in (".nrrd", ".nhdr") else _read_nifti(path)


def _read_nifti(path: Path) -> Series:
    import nibabel as nib

    kind: Any = type(nib.load(path))
    with nib.openers.ImageOpener(path) as stream:
        header = kind.header_class.from_fileobj(stream, check=False)  # checking invents spacing
        sizes = (*header.get_data_shape(), 1, 1)
        if sum(size > 1 for size in sizes[3:]) > 1:
            raise KidneyUNLSError("It has a fifth axis. Save one echo or contrast as a 4D file.")
        shape = (int(np.prod(sizes[3:], dtype=np.int64)), *sizes[2::-1])
        check_size(shape)
        if header["sform_code"] == 0 and header["qform_code"] == 0:
            raise KidneyUNLSError(_NO_ORIENTATION)
        if header["sform_code"] == 0 and not (header["pixdim"][1:4] > 0).all():
            raise KidneyUNLSError("The voxel spacing is missing or zero.")
        stream.seek(0)
        image = kind.from_stream(stream.fobj)
        pixels = np.array(image.dataobj.get_unscaled(), copy=None, subok=False).T.reshape(shape)
        stream.read()  # gzip checks its sum only at the end
    if (image.dataobj.slope, image.dataobj.inter) != (1, 0):
        pixels = pixels * np.float32(image.dataobj.slope) + np.float32(image.dataobj.inter)
    length_unit, time_unit = header.get_xyzt_units()
    if time_unit in ("hz", "ppm", "rads") and shape[0] > 1:
        raise KidneyUNLSError(f"Its fourth axis is in {time_unit}, not time.")
    step = float(str(header["pixdim"][4])) * SECONDS.get(time_unit, 0)
    # ITK, and so most converters, write exactly 1 s for a step that they do not know.
    times = (
        UNKNOWN if step == 1 else frame_labels.credible(np.arange(shape[0]) * step, "NIfTI header")
    )
    affine = image.affine.copy()
    affine[:3] *= _MILLIMETRES.get(length_unit, 1)
    simulated = header["descrip"].item().startswith(SIMULATED_MARK.encode())
    return Series(_native(pixels), affine, *times, simulated=simulated)


def _read_nrrd(path: Path) -> Series:
    import nrrd

    with path.open("rb") as stream:
        # Slicer repeats the space among the custom keys, which pynrrd would refuse.
        lines = iter(stream.readline, b"")
        header = nrrd.read_header(line for line in lines if not line.startswith(b"space:="))
        affine, spatial = _nrrd_geometry(header)
        other = [axis for axis in range(header["dimension"]) if axis not in spatial]
        kinds = [header.get("kinds", ["list"] * 16)[axis] for axis in other]
        if len(other) > 1 or set(kinds) - {"list", "time", "vector", "domain", "???", "none"}:
            raise KidneyUNLSError(
                f"Its extra axes ({', '.join(kinds)}) are not a single time axis."
            )
        frames = int(header["sizes"][other[0]]) if other else 1
        shape = (frames, *[1] * (3 - len(spatial)), *header["sizes"][spatial[::-1]])
        check_size(shape)
        pixels = nrrd.read_data(header, stream, str(path)).transpose(other + spatial[::-1])
    times = _nrrd_times(header, other[0], frames) if other else UNKNOWN
    return Series(_native(pixels.reshape(shape)), affine, *times)


def _nrrd_geometry(header: dict[str, Any]) -> tuple[Array, list[int]]:
    """The affine to RAS, and which of the file's axes are i, j and k."""
    if "space directions" not in header:
        raise KidneyUNLSError(_NO_ORIENTATION)
    # Only ITK writes four unnamed space dimensions, and its space is LPS.
    space = header.get("space", "LPS" if header.get("space dimension") == 4 else "").upper()
    letters = "".join(word[0] for word in space.split("-"))[:3] if "-" in space else space[:3]
    if letters not in ("RAS", "LAS", "LPS"):
        raise KidneyUNLSError(_NO_ORIENTATION)
    directions = np.nan_to_num(np.array(header["space directions"], float))[:, :3]
    spatial = [int(axis) for axis in np.flatnonzero(directions.any(axis=1))]
    if len(spatial) < min(header["dimension"], 3) - (header["dimension"] == 3):
        raise KidneyUNLSError("The voxel spacing is missing or zero.")
    steps = list(directions[spatial])
    if len(steps) == 2:
        steps.append(np.cross(*steps) / np.linalg.norm(np.cross(*steps)))
    affine = np.eye(4)
    affine[:3] = np.column_stack([*steps, header.get("space origin", np.zeros(3))[:3]])
    affine[:3] *= _MILLIMETRES.get(header.get("space units", ["mm"])[0], 1)
    affine[:3] *= [[1 if letter in "RAS" else -1] for letter in letters]
    return affine, spatial


def _nrrd_times(header: dict[str, Any], axis: int, frames: int) -> Times:
    if "MultiVolume.FrameLabels" in header:
        return frame_labels.from_multivolume(header, frames)
    name, unit = (header.get(key, [""] * 16)[axis] for key in ("labels", "units"))
    values = [unquote(value) for value in header.get(f"axis {axis} index values", "").split()]
    return frame_labels.from_index(name, unit, values, frames)


def _native(pixels: Array) -> Array:
    """In memory, in this machine's byte order."""
    return np.require(pixels, pixels.dtype.newbyteorder("="), ["C", "W"])
