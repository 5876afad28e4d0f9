"""Writes results. Every output appears whole or not at all."""
