"""Makes a model folder. Needs the `train` extra; nothing else in the package imports it."""
