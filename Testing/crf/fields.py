"""Small random fields, and every selection of one."""

from itertools import product

import numpy as np

from riblabel.crf.field import Field, Hypotheses
from riblabel.crf.potentials import PairStatistics


def random_field(random, landmarks, density=0.6):
    shapes = random.uniform(0, 60, (landmarks, 2)) + random.normal(0, 4, (30, landmarks, 2))
    statistics = PairStatistics.estimate(shapes)
    size = (len(statistics.pairs), 3)
    weights = random.uniform(0, 1, size) * (random.random(size) < density)
    unary = random.uniform(0, 3, (2, landmarks))
    return Field(statistics, *unary, weights, random.uniform(0, 8, size)), shapes.mean(axis=0)


def random_hypotheses(random, shape, count):
    return Hypotheses(shape[:, None] + random.normal(0, 8, (len(shape), count, 2)), random.random((len(shape), count)))


def every_selection(energy):
    landmarks, states = energy.unary.shape
    return [np.array(selection) for selection in product(range(states), repeat=landmarks)]
