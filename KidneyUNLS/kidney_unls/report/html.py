"""Fills the templates of our self-contained pages. Text that goes through them stays text."""

from __future__ import annotations

import base64
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..core.labels import RESEARCH_ONLY
from ..io.staging import InTheWayError, write_text
from ..io.unrecorded import is_page


def render(template: str, **context: object) -> str:
    return _environment().get_template(template).render(context)


def write_page(path: Path, page: str, *, overwrite: bool) -> None:
    """A page may replace an earlier page, but no other output of ours."""
    if path.is_file() and path.stat().st_size and not is_page(path):
        raise InTheWayError(path, "is no page that KidneyUNLS wrote")
    write_text(path, page, overwrite=overwrite)


def data_url(picture: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
    )
    environment.globals["research_only"] = RESEARCH_ONLY
    return environment
