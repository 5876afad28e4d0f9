"""Runs a folder of studies."""
