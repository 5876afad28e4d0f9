"""`python -m kidney_unls` is the `kidney-unls` command."""

from .cli import main

raise SystemExit(main())
