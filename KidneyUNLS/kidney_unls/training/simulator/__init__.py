"""Simulated patients: real anatomy, painted diseases, and a model of the scanner."""
