"""`python -m kidney_unls.worker` serves jobs until its parent goes."""

from .process import serve

serve()
