"""The selection of least energy, by A* over the landmarks in their order.

The heuristic solves the rest of the problem on the chain of consecutive landmarks exactly, and counts every other
open pair at the least it can cost given its first landmark's state. It never overestimates, so the first complete
selection to leave the queue is the best one.
"""

from __future__ import annotations

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from riblabel.crf.field import Energy

MAX_EXPANSIONS = 2000


@dataclass(frozen=True)
class Solution:
    selection: NDArray
    energy: float
    exact: bool
    """False if the search used up its expansions, and finished its most promising branch greedily."""


def best_selection(energy: Energy, max_expansions: int = MAX_EXPANSIONS) -> Solution:
    solution = _search(energy, [energy.unary], max_expansions)
    if solution is None:
        raise ValueError("every selection is ruled out")
    return solution


def best_incorrect_selection(energy: Energy, correct: NDArray, max_expansions: int = MAX_EXPANSIONS) -> Solution | None:
    """The best selection with a state outside ``correct``, (landmark, state), or None if there is none."""
    roots = []
    for first_wrong in range(len(correct)):
        unary = energy.unary.copy()
        unary[:first_wrong][~correct[:first_wrong]] = np.inf
        unary[first_wrong][correct[first_wrong]] = np.inf
        roots.append(unary)
    return _search(energy, roots, max_expansions)


def _search(energy: Energy, roots: Sequence[NDArray], max_expansions: int) -> Solution | None:
    """The best selection under any one of the unary tables ``roots``."""
    landmarks, states = energy.unary.shape
    tables = np.zeros((landmarks, states, landmarks, states))
    for (first, second), table in zip(energy.pairs.tolist(), energy.binary, strict=True):
        tables[first, :, second] += table
    links = [tables[node, :, node + 1] for node in range(landmarks - 1)]
    off_chain = (tables.min(axis=3) * np.triu(np.ones((landmarks, landmarks)), 2)[:, None]).sum(axis=2)
    # An entry is (bound, -depth, tie, selection, its energy before the last state, the open costs before it):
    # among equal bounds the deepest goes first, so flat tables are crossed in one descent.
    tie = count()
    queue: list[tuple[float, int, int, tuple[int, ...], float, NDArray]] = [
        (-np.inf, 0, next(tie), (), 0.0, unary) for unary in roots
    ]
    expansions, exact = 0, True
    while queue:
        _, _, _, selection, spent, costs = heapq.heappop(queue)
        depth = len(selection)
        if depth:
            spent += costs[0, selection[-1]]
            costs = costs[1:] + tables[depth - 1, selection[-1], depth:]
        if depth == landmarks:
            return Solution(np.array(selection), float(spent), exact)
        open_costs = costs + off_chain[depth:]
        ahead = open_costs[-1]
        for node in range(landmarks - 2, depth - 1, -1):
            ahead = open_costs[node - depth] + (links[node] + ahead).min(axis=1)
        children = [
            (round(bound, 9), -depth - 1, next(tie), (*selection, state), spent, costs)
            for state, bound in enumerate((spent + ahead).tolist())
            if bound < np.inf
        ]
        expansions += 1
        if expansions > max_expansions and children:
            queue, exact = [min(children)], False
        else:
            for child in children:
                heapq.heappush(queue, child)
    return None
