"""Contours for the user to drag."""

from ..core.contours import contour_section, fill_polygon, inside_contour

__all__ = ["contour_section", "fill_polygon", "inside_contour"]
