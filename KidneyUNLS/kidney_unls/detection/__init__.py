"""Finds candidates, and decides which of them are which kidney."""
