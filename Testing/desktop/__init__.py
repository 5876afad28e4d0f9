"""Runs in desktop Slicer: python run.py test --slicer PATH."""
