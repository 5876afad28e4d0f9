"""The panel: thin sections that turn clicks into Logic calls and show the scene's state."""
