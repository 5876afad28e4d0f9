"""Runs the engine's work in a child process, for a user interface."""
