"""`python -m webjax.cli`, for a checkout that is on the path but not installed."""

import sys

from webjax.cli.main import main

sys.exit(main())
