"""Everything that the panel does, as calls that need no GUI."""

from .Exporting import Exporting
from .Reviewing import Reviewing
from .Segmenting import Segmenting


class KidneyUNLSLogic(Segmenting, Reviewing, Exporting):
    """`KidneyUNLSLogic(scene)` does its work in the calling process and returns when it is done."""
