"""`python -m cubenb` is the `cubenb` command."""

from cubenb.cli import main

raise SystemExit(main())
