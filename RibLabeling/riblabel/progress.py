"""Progress reports and cancellation."""

from collections.abc import Callable

type Progress = Callable[[float, str], None]
"""Called with the fraction done and the step's name. It stops the work by raising ``Cancelled``."""


def silent(fraction: float, step: str) -> None:
    """The callback that reports nothing."""


def part(progress: Progress, start: float, end: float) -> Progress:
    """A callback for a step that takes up ``start`` to ``end`` of the whole."""
    return lambda fraction, step: progress(start + fraction * (end - start), step)
