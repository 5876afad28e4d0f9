"""Makes a patient's pseudonym with this user's secret key.

A plain hash of a patient ID can be reversed by trying IDs. An HMAC cannot, without its key.
"""

from __future__ import annotations

import hmac
import os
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
        if not path.is_file() or path.stat().st_size < _KEY_BYTES:
            _make_key(path)
        key = path.read_bytes()
    except (OSError, RuntimeError):  # a read-only home folder, or none
        return None
    return key if len(key) >= _KEY_BYTES else None


def _make_key(path: Path) -> None:
    from locket import lock_file

    path.parent.mkdir(parents=True, exist_ok=True)
    with lock_file(f"{path}.lock"):  # of two first runs, one makes it
        path.touch(mode=0o600)
        if not path.stat().st_size:
            path.write_bytes(os.urandom(_KEY_BYTES))
