"""Each measures what a page under docs/ reports: `python run.py benchmark NAME`."""
