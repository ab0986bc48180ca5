"""``python -m riblabel.cli``."""

from riblabel.cli import launch

if __name__ == "__main__":
    launch()
