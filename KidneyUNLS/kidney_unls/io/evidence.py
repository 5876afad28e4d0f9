"""The versioned form in which a scene keeps the evidence behind a result."""

from __future__ import annotations

import io
import json
from dataclasses import asdict
from typing import Any

import numpy as np

from ..core.arrays import Array, Box
from ..core.errors import KidneyUNLSError
from ..core.flags import Flag
from ..core.grid import WorkingGrid
from ..core.kidney_grid import KidneyGrid
from ..core.labels import LEFT, RIGHT
from ..core.prompts import Click, Contour
from ..core.segmentation import Detail, Edit, Evidence, Kidney, Settings
from ..level_set import LevelSetParameters

FORMAT_VERSION = 2
# Format 1 held sentences. These are their first words, which later wording need not keep.
_FORMAT_1_FLAGS = {
    "The images are very noisy": Flag.NOISY,
    "Something that may be": Flag.LEFT_OUT,
    "Only one native": Flag.ONE_NATIVE,
    "The network is unsure": Flag.UNSURE,
    "This shape is unusual": Flag.UNUSUAL_SHAPE,
    "This is too wide": Flag.TOO_WIDE,
    "It touches another": Flag.DIVIDED,
    "The other slices were": Flag.SLICES_ESTIMATED,
    "The images do not show which": Flag.SIDE_UNKNOWN,
    "The images do not show whether": Flag.KIND_UNKNOWN,
    "The kidney could not be followed": Flag.NOT_TRACKED,
    "This frame disagrees": Flag.FRAME_DISAGREES,
}


def dump_evidence(evidence: Evidence) -> bytes:
    """A NumPy archive: arrays, and a JSON `header` for the rest. Of the images it holds only edges."""
    arrays: dict[str, Array] = {}
    kidneys = []
    for number, kidney in enumerate(evidence.kidneys):
        for name in ("probability", "prior", "motion"):
            arrays[f"{number}_{name}"] = getattr(kidney, name)
        arrays |= {f"{number}_edit_{frame}": edit.mask for frame, edit in kidney.edits.items()}
        if detail := kidney.detail:
            arrays |= {f"{number}_fine_prior": detail.prior, f"{number}_edges": detail.edges}
        kidneys.append(
            {
                "label": kidney.label,
                "box": _listed(kidney.box),
                "detail": detail and [_listed(detail.grid.box), detail.grid.scale],
                "prompts": [asdict(prompt) for prompt in kidney.prompts],
                "parameters": kidney.parameters and asdict(kidney.parameters),
                "side": kidney.side,
                "flags": [flag.code for flag in kidney.flags],
                "frame_flags": {n: flag.code for n, flag in kidney.frame_flags.items()},
                "edits": {
                    n: [_listed(edit.box), edit.only_along] for n, edit in kidney.edits.items()
                },
            }
        )
    header = {
        "format_version": FORMAT_VERSION,
        "affine": evidence.affine.tolist(),
        "shape": evidence.shape,
        "scale": evidence.scale,
        "settings": asdict(evidence.settings),
        "model_name": evidence.model_name,
        "model_digest": evidence.model_digest,
        "images": evidence.images,
        "series_flags": [flag.code for flag in evidence.series_flags],
        "corrected": evidence.corrected,
        "kidneys": kidneys,
    }
    arrays["header"] = np.array(json.dumps(header, default=lambda array: array.tolist()))
    np.savez_compressed(stream := io.BytesIO(), **arrays)  # type: ignore[arg-type]
    return stream.getvalue()


def load_evidence(data: bytes) -> Evidence:
    arrays = np.load(io.BytesIO(data))
    header = json.loads(arrays["header"].item())
    if header["format_version"] > FORMAT_VERSION:
        raise KidneyUNLSError("This result was made by a newer version of KidneyUNLS. Update it.")
    if header["format_version"] == 1:
        _upgrade_format_1(header)
    grid = WorkingGrid(np.array(header["affine"]), header["shape"][1:], header["scale"])

    def detail(number: int, box: list[list[int]], scale: float) -> Detail:
        own = KidneyGrid(grid, _box(box), scale)
        return Detail(own, arrays[f"{number}_fine_prior"], arrays[f"{number}_edges"])

    kidneys = (
        Kidney(
            label=kidney["label"],
            box=_box(kidney["box"]),
            probability=arrays[f"{number}_probability"],
            prior=arrays[f"{number}_prior"],
            motion=arrays[f"{number}_motion"],
            detail=kidney["detail"] and detail(number, *kidney["detail"]),
            prompts=tuple(map(_prompt, kidney["prompts"])),
            parameters=kidney["parameters"] and LevelSetParameters(**kidney["parameters"]),
            side=kidney["side"],
            flags=tuple(map(Flag.from_code, kidney["flags"])),
            frame_flags={int(n): Flag.from_code(code) for n, code in kidney["frame_flags"].items()},
            edits={
                int(frame): Edit(_box(box), arrays[f"{number}_edit_{frame}"], only_along)
                for frame, (box, only_along) in kidney["edits"].items()
            },
        )
        for number, kidney in enumerate(header["kidneys"])
    )
    return Evidence(
        affine=np.array(header["affine"]),
        shape=tuple(header["shape"]),
        scale=header["scale"],
        settings=Settings(**header["settings"]),
        model_name=header["model_name"],
        kidneys=tuple(kidneys),
        model_digest=header["model_digest"],
        images=header["images"],
        series_flags=tuple(map(Flag.from_code, header["series_flags"])),
        corrected=header["corrected"],
    )


def _upgrade_format_1(header: dict[str, Any]) -> None:
    def code(sentence: str) -> str:
        return next(
            one.code for start, one in _FORMAT_1_FLAGS.items() if sentence.startswith(start)
        )

    header.update(images=None, model_digest=None, series_flags=map(code, header["series_doubts"]))
    for kidney in header["kidneys"]:
        flags = [code(kidney[key]) for key in ("label_doubt", "outline_doubt") if kidney[key]]
        # The label tells where the kidney lies only if it was found so, and not given by the user.
        found = not header["corrected"] and Flag.SIDE_UNKNOWN.code not in flags
        kidney.update(
            detail=None,
            prompts=[],
            parameters=None,
            flags=flags,
            frame_flags={frame: code(text) for frame, text in kidney["frame_doubts"].items()},
            side=kidney["label"] if found and kidney["label"] in (RIGHT, LEFT) else None,
        )


def _prompt(stored: dict[str, Any]) -> Contour | Click:
    if "points" in stored:
        return Contour(np.array(stored["points"]), stored["frame"])
    return Click(np.array(stored["point"]), stored["frame"], stored["include"])


def _listed(box: Box) -> list[list[int]]:
    return [[part.start, part.stop] for part in box]


def _box(listed: list[list[int]]) -> Box:
    return tuple(slice(*part) for part in listed)
