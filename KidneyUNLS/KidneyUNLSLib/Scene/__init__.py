"""Nodes in and out of the scene."""
