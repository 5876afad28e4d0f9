"""NRRD files, Slicer's sequences and MultiVolumes among them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import numpy as np

from ..core.arrays import Array
from ..core.errors import KidneyUNLSError, reading
from ..core.series import LPS_TO_RAS, check_size
from ..core.times import UNKNOWN, Times
from . import frame_labels
from .exam.scan import Contrast, Scan
from .placement import MILLIMETRES, NO_ORIENTATION, doubt_about
from .sources import File, path_of


def open_nrrd(file: File) -> Scan:
    """Read the header."""
    with file.open("rb") as stream:
        header = _header(stream)
    affine, spatial = _geometry(header)
    other = [axis for axis in range(header["dimension"]) if axis not in spatial]
    kinds = [header.get("kinds", ["list"] * 16)[axis] for axis in other]
    if len(other) > 1 or set(kinds) - {"list", "time", "vector", "domain", "???", "none"}:
        raise KidneyUNLSError(f"Its extra axes ({', '.join(kinds)}) are not a single time axis.")
    frames = int(header["sizes"][other[0]]) if other else 1
    shape = (frames, *[1] * (3 - len(spatial)), *map(int, header["sizes"][spatial[::-1]]))
    check_size(shape)

    protocol = frame_labels.protocol_of(header)
    return Scan(
        files=[file],
        shape=shape,
        affine=affine,
        times=_times(header, other[0], frames) if other else UNKNOWN,
        read=partial(_frames, file, other + spatial[::-1], shape),
        doubt=doubt_about(affine),
        contrast=Contrast(flip_deg=protocol.flip_deg, tr_ms=protocol.tr_s and protocol.tr_s * 1000),
    )


def write_nrrd(
    path: Path,
    values: Array,
    affine: Array,
    times_s: Array | None = None,
    fields: dict[str, str] | None = None,
) -> None:
    """With frames, this is a volume sequence as Slicer writes it."""
    import nrrd

    lps = LPS_TO_RAS @ affine
    header: dict[str, Any] = {
        "space": "left-posterior-superior",
        "space directions": lps[:3, :3].T,
        "space origin": lps[:3, 3],
        "kinds": ["domain"] * 3,
        **(fields or {}),
    }
    if values.ndim == 4:
        index = range(len(values)) if times_s is None else times_s
        header |= {
            "space directions": np.vstack([lps[:3, :3].T, np.full(3, np.nan)]),
            "kinds": ["domain"] * 3 + ["list"],
            "labels": ["", "", "", "frame" if times_s is None else "time"],
            "units": ["", "", "", "" if times_s is None else "s"],
            "axis 3 index type": "numeric",
            "axis 3 index values": " ".join(f"{value:.10g}" for value in index),
        }
    nrrd.write(str(path), values, header, compression_level=1, index_order="C")


def _header(stream: IO[bytes]) -> dict[str, Any]:
    import nrrd

    # Slicer repeats the space among the custom keys, which pynrrd would refuse.
    lines = iter(stream.readline, b"")
    header = nrrd.read_header(line for line in lines if not line.startswith(b"space:="))
    per_axis = ("sizes", "kinds", "labels", "units", "space directions")
    lengths = {len(header[key]) for key in per_axis if key in header}
    if "sizes" not in header or lengths != {header.get("dimension")} or min(header["sizes"]) < 1:
        raise KidneyUNLSError("Its header is damaged: it does not describe every axis.")
    return header


def _frames(file: File, axes: list[int], shape: tuple[int, ...]) -> Iterator[Array]:
    import nrrd

    with reading(path_of(file)), file.open("rb") as stream:
        stored = nrrd.read_data(_header(stream), stream, str(file))
    yield from stored.transpose(axes).reshape(shape)


def _geometry(header: dict[str, Any]) -> tuple[Array, list[int]]:
    """The affine to RAS, and which of the file's axes are i, j and k."""
    if "space directions" not in header:
        raise KidneyUNLSError(NO_ORIENTATION)
    # Only ITK writes four unnamed space dimensions, and its space is LPS.
    space = header.get("space", "LPS" if header.get("space dimension") == 4 else "").upper()
    letters = "".join(word[:1] for word in space.split("-"))[:3] if "-" in space else space[:3]
    if letters not in ("RAS", "LAS", "LPS"):
        raise KidneyUNLSError(NO_ORIENTATION)
    directions = np.nan_to_num(np.array(header["space directions"], float))[:, :3]
    spatial = [int(axis) for axis in np.flatnonzero(directions.any(axis=1))]
    if len(spatial) < min(header["dimension"], 3) - (header["dimension"] == 3):
        raise KidneyUNLSError("The voxel spacing is missing or zero.")
    steps = list(directions[spatial])
    if len(steps) == 2:
        steps.append(np.cross(*steps) / np.linalg.norm(np.cross(*steps)))
    affine = np.eye(4)
    affine[:3] = np.column_stack([*steps, header.get("space origin", np.zeros(3))[:3]])
    affine[:3] *= MILLIMETRES.get(header.get("space units", ["mm"])[0], 1)
    affine[:3] *= [[1 if letter in "RAS" else -1] for letter in letters]
    return affine, spatial


def _times(header: dict[str, Any], axis: int, frames: int) -> Times:
    if "MultiVolume.FrameLabels" in header:
        return frame_labels.from_multivolume(header, frames)
    name, unit = (header.get(key, [""] * 16)[axis] for key in ("labels", "units"))
    values = [unquote(value) for value in header.get(f"axis {axis} index values", "").split()]
    return frame_labels.from_index(name, unit, values, frames)
