"""Makes a patient's pseudonym with this user's secret key.

A plain hash of a patient ID can be reversed by trying IDs. An HMAC cannot, without its key.
"""

from __future__ import annotations

import hmac
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from ..core.patient import Patient, Pseudonym

KEY_FILE_VARIABLE = "KIDNEY_UNLS_KEY_FILE"  # lets several computers share one key
_KEY_BYTES = 32
_DIGITS = 16  # of each hash: 64 bits keep a hospital's patients apart
_OFFSET_DIGITS = 6  # the day's offset spans 46,000 years, so the sum says nothing of the date


def pseudonym_of(patient: Patient) -> Pseudonym | None:
    """None if the files name no one, or if there is nowhere to keep a key."""
    who = (patient.id or patient.name).casefold()
    if not who or (key := _key()) is None:
        return None

    def keyed(*parts: object) -> str:
        return hmac.digest(key, "\n".join(map(str, parts)).encode(), "sha256").hex()[:_DIGITS]

    offset = int(keyed("day", who)[:_OFFSET_DIGITS], 16)
    return Pseudonym(
        key=keyed("key"),
        patient=keyed("patient", who),
        birth=keyed("birth", who, patient.birth_date) if patient.birth_date else None,
        day=patient.study_date.toordinal() + offset if patient.study_date else None,
    )


def _key() -> bytes | None:
    try:
        path = Path(os.environ.get(KEY_FILE_VARIABLE) or Path.home() / ".kidney-unls/pseudonym.key")
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent) as draft:  # only its owner may read
                draft.write(os.urandom(_KEY_BYTES))
                draft.flush()
                with suppress(FileExistsError):  # of two first runs, one wins
                    os.link(draft.name, path)
        key = path.read_bytes()
    except (OSError, RuntimeError):  # a read-only home folder, or none
        return None
    return key if len(key) >= _KEY_BYTES else None
