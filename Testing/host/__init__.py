"""Supplies what `slicer-core` lacks, so that the shipped module runs unchanged."""
