"""``python -m riblabel.cli``."""

import sys

from riblabel.cli import main

if __name__ == "__main__":
    sys.exit(main())
