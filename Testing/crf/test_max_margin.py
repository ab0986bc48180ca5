import numpy as np

from riblabel.crf.field import Hypotheses
from riblabel.crf.potentials import PairStatistics
from training.cxr.max_margin import ERROR_CAP, MaxMargin, Sample, learn_weights, mean_error, starting_field

SHAPE = np.array([[0.0, 0], [40, 0], [40, 40], [0, 40]])


def samples_with_hot_decoys(random, count):
    """The true place is always the second hypothesis, so only geometry tells."""
    samples = []
    for _ in range(count):
        truth = SHAPE + random.normal(0, 2, SHAPE.shape)
        positions = np.stack([truth + random.choice([-12, 12], truth.shape), truth], axis=1)
        errors = np.linalg.norm(positions - truth[:, None], axis=-1)
        samples.append(Sample(Hypotheses(positions, np.tile([1.0, 0.01], (4, 1))), errors, errors < 5))
    return samples


def a_start(random):
    return starting_field(PairStatistics.estimate(SHAPE + random.normal(0, 2, (50, 4, 2))), [(0, 1), (1, 2), (2, 3)])


def test_training_learns_to_distrust_a_misleading_localiser():
    random = np.random.default_rng(0)
    start, unseen = a_start(random), samples_with_hot_decoys(random, 20)
    settings = MaxMargin(steps=60, batch=4, learning_rate=0.05)
    learned = learn_weights(start, samples_with_hot_decoys(random, 30), settings, l1=1e-4)
    assert mean_error(learned, unseen) < 0.25 * mean_error(start, unseen)
    assert learned.unary_weights.min() >= 0
    assert learned.binary_weights.min() >= 0


def test_a_heavy_l1_weight_prunes_the_pairs():
    random = np.random.default_rng(1)
    settings = MaxMargin(steps=30, batch=2, learning_rate=0.05)
    assert len(learn_weights(a_start(random), samples_with_hot_decoys(random, 5), settings, l1=100).binary_weights) == 0


def test_the_refine_label_is_true_only_where_no_hypothesis_is():
    errors = np.array([[3.0, 150.0], [20.0, 30.0]])
    sample = Sample(Hypotheses(np.zeros((2, 2, 2)), np.ones((2, 2))), errors, errors < 15)
    assert sample.correct.tolist() == [[False, True, False], [True, False, False]]
    assert sample.costs.tolist() == [[ERROR_CAP, 3, ERROR_CAP], [0, ERROR_CAP, ERROR_CAP]]
