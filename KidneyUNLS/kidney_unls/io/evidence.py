"""The versioned form in which a scene keeps the evidence behind a result."""

from __future__ import annotations

import io
import json
from dataclasses import asdict

import numpy as np

from ..core.arrays import Array, Box
from ..core.errors import KidneyUNLSError
from ..core.segmentation import Edit, Evidence, Kidney, Settings

FORMAT_VERSION = 1


def dump_evidence(evidence: Evidence) -> bytes:
    """A NumPy archive: arrays, and a JSON `header` for the rest. It holds no image."""
    arrays: dict[str, Array] = {}
    kidneys = []
    for number, kidney in enumerate(evidence.kidneys):
        for name in ("probability", "prior", "motion"):
            arrays[f"{number}_{name}"] = getattr(kidney, name)
        arrays |= {f"{number}_edit_{frame}": edit.mask for frame, edit in kidney.edits.items()}
        kidneys.append(
            {
                "label": kidney.label,
                "box": _listed(kidney.box),
                "frame_doubts": kidney.frame_doubts,
                "outline_doubt": kidney.outline_doubt,
                "label_doubt": kidney.label_doubt,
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
        "series_doubts": evidence.series_doubts,
        "corrected": evidence.corrected,
        "kidneys": kidneys,
    }
    arrays["header"] = np.array(json.dumps(header))
    np.savez_compressed(stream := io.BytesIO(), **arrays)  # type: ignore[arg-type]
    return stream.getvalue()


def load_evidence(data: bytes) -> Evidence:
    arrays = np.load(io.BytesIO(data))
    header = json.loads(arrays["header"].item())
    if header["format_version"] > FORMAT_VERSION:
        raise KidneyUNLSError("This result was made by a newer version of KidneyUNLS. Update it.")
    kidneys = (
        Kidney(
            label=kidney["label"],
            box=_box(kidney["box"]),
            probability=arrays[f"{number}_probability"],
            prior=arrays[f"{number}_prior"],
            motion=arrays[f"{number}_motion"],
            frame_doubts={int(frame): reason for frame, reason in kidney["frame_doubts"].items()},
            outline_doubt=kidney["outline_doubt"],
            label_doubt=kidney["label_doubt"],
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
        series_doubts=tuple(header["series_doubts"]),
        corrected=header["corrected"],
    )


def _listed(box: Box) -> list[list[int]]:
    return [[part.start, part.stop] for part in box]


def _box(listed: list[list[int]]) -> Box:
    return tuple(slice(*part) for part in listed)
