"""Undo and redo."""

from __future__ import annotations

from collections import deque

from riblabel.ribs import RibSet

_STEPS_KEPT = 200


class History:
    """The states of one result. States share their unchanged ribs, so a step costs little."""

    def __init__(self, ribs: RibSet) -> None:
        self.current = ribs
        self._past: deque[RibSet] = deque(maxlen=_STEPS_KEPT)
        self._future: list[RibSet] = []

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    def push(self, ribs: RibSet) -> RibSet:
        """Make ``ribs`` the current state; what was undone can no longer be redone."""
        self._past.append(self.current)
        self._future.clear()
        self.current = ribs
        return ribs

    def undo(self) -> RibSet:
        """Step back, if there is a step, and return the current state."""
        if self._past:
            self._future.append(self.current)
            self.current = self._past.pop()
        return self.current

    def redo(self) -> RibSet:
        if self._future:
            self._past.append(self.current)
            self.current = self._future.pop()
        return self.current
