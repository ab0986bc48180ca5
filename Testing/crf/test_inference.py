import heapq
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from riblabel.crf import astar
from riblabel.crf.astar import best_incorrect_selection, best_selection
from riblabel.crf.field import REFINE, Energy, Field, Hypotheses
from riblabel.crf.potentials import PairStatistics
from riblabel.crf.refine import refine
from Testing.crf.fields import every_selection, random_field, random_hypotheses

seeds = st.integers(0, 10**6)


@given(seeds, st.integers(2, 5), st.integers(1, 3))
def test_a_star_finds_what_brute_force_finds(seed, landmarks, count):
    random = np.random.default_rng(seed)
    field, shape = random_field(random, landmarks)
    energy = field.energy(random_hypotheses(random, shape, count))
    solution = best_selection(energy)
    assert solution.exact
    assert solution.energy == pytest.approx(energy.of(solution.selection))
    assert solution.energy == pytest.approx(min(map(energy.of, every_selection(energy))))


@given(seeds, st.integers(2, 5))
def test_a_star_is_exact_on_tables_with_no_geometry_and_negative_entries(seed, landmarks):
    random = np.random.default_rng(seed)
    pairs = np.array(list(combinations(range(landmarks), 2)) * 2)
    energy = Energy(random.normal(size=(landmarks, 3)), pairs, random.normal(size=(len(pairs), 3, 3)))
    assert best_selection(energy).energy == pytest.approx(min(map(energy.of, every_selection(energy))))


@given(seeds, st.integers(2, 4))
def test_the_best_incorrect_selection_is_that_of_brute_force(seed, landmarks):
    random = np.random.default_rng(seed)
    field, shape = random_field(random, landmarks)
    energy = field.energy(random_hypotheses(random, shape, 3))
    correct = random.random(energy.unary.shape) < 0.8
    wrong = [energy.of(s) for s in every_selection(energy) if not correct[np.arange(landmarks), s].all()]
    solution = best_incorrect_selection(energy, correct)
    assert (solution and solution.energy) == (pytest.approx(min(wrong)) if wrong else None)


def test_flat_energies_are_solved_exactly_in_one_descent():
    pairs = np.array(list(combinations(range(16), 2)))
    assert best_selection(Energy(np.ones((16, 16)), pairs, np.ones((120, 16, 16))), max_expansions=16).exact


def test_a_hopeless_search_stops_within_its_budget_and_says_so(monkeypatch):
    pushed, push = [], heapq.heappush
    monkeypatch.setattr(astar.heapq, "heappush", lambda queue, entry: (pushed.append(1), push(queue, entry)))
    pairs = np.array(list(combinations(range(16), 2)))
    energy = Energy(np.zeros((16, 16)), pairs, np.random.default_rng(0).random((120, 16, 16)))
    solution = best_selection(energy, max_expansions=100)
    assert not solution.exact
    assert len(pushed) <= 100 * 16
    assert solution.energy == pytest.approx(energy.of(solution.selection))


def test_a_landmark_whose_hypotheses_are_all_far_off_is_refined_to_its_place():
    field, shape = random_field(np.random.default_rng(1), 5, density=1)
    field = replace(field, binary_missing=np.full_like(field.binary_missing, 4), unary_missing=np.full(5, 4))
    positions = shape[:, None].copy()
    positions[2] += 200
    hypotheses = Hypotheses(positions, np.ones((5, 1)))
    selection = best_selection(field.energy(hypotheses)).selection
    assert selection.tolist() == [1, 1, REFINE, 1, 1]
    pixels = np.arange(-20.0, 100)
    assert refine(field, hypotheses.positions_of(selection), pixels, pixels) == pytest.approx(shape, abs=1.5)


@given(seeds)
def test_refinement_finds_the_best_of_all_pixels(seed):
    random = np.random.default_rng(seed)
    field, shape = random_field(random, 4)
    field.binary_weights[0, random.integers(3)] = 1
    positions = shape + random.normal(0, 6, shape.shape)
    xs, ys = np.arange(0.0, 70), np.arange(-5.0, 55)
    candidates = np.broadcast_to(positions[:, None], (4, xs.size * ys.size, 2)).copy()
    candidates[1] = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    first, second = candidates[field.statistics.pairs.T]
    energies = np.einsum("pk,pkn->n", field.binary_weights, field.statistics.potentials(second - first))
    positions[1] = np.nan
    assert refine(field, positions, xs, ys)[1].tolist() == candidates[1, energies.argmin()].tolist()


def test_refinement_walks_along_a_chain_and_leaves_an_unlinked_landmark_unplaced():
    field, shape = random_field(np.random.default_rng(2), 5)
    chain = np.array([pair in ([0, 3], [2, 3], [1, 2]) for pair in field.statistics.pairs.tolist()])
    field = replace(field, binary_weights=np.outer(chain, [0.0, 0.0, 1.0])).pruned()
    positions = np.full((5, 2), np.nan)
    positions[0] = shape[0]
    refined = refine(field, positions, np.arange(-20.0, 90), np.arange(-20.0, 90))
    assert refined[:4] == pytest.approx(shape[:4], abs=1.6)
    assert np.isnan(refined[4]).all()


def test_the_potentials_are_the_negative_log_densities_up_to_a_constant():
    random = np.random.default_rng(3)
    fitted = PairStatistics.estimate(np.array([[0, 0], [-30, 2]]) + random.normal(0, 4, (500, 2, 2)))
    vectors = random.normal((-30, 0), 10, (20, 2))
    densities = [
        stats.norm(fitted.distance_mean[0], fitted.distance_sigma[0]).logpdf(np.linalg.norm(vectors, axis=1)),
        stats.vonmises(fitted.angle_kappa[0], fitted.angle_mean[0]).logpdf(np.arctan2(*vectors.T[::-1])),
        stats.multivariate_normal(fitted.vector_mean[0], np.linalg.inv(fitted.vector_precision[0])).logpdf(vectors),
    ]
    assert np.ptp(fitted.potentials(vectors[None])[0] + densities, axis=1) == pytest.approx(0, abs=1e-8)
    assert fitted.vector_mean[0] == pytest.approx([-30, 2], abs=0.6)
    assert np.cos(fitted.angle_mean[0]) < -0.99


@given(seeds, st.floats(0.2, 5))
def test_the_scale_of_a_shape_is_found_despite_an_untrusted_outlier(seed, scale):
    random = np.random.default_rng(seed)
    shape = random.uniform(0, 100, (6, 2))
    positions = shape * scale
    positions[0] += 500
    trust = np.array([0.001, 1, 1, 1, 1, 1])
    assert PairStatistics.estimate(shape[None]).scale_of(positions, trust) == pytest.approx(scale)


def test_pruning_and_storing_leave_every_energy_as_it_was():
    random = np.random.default_rng(4)
    field, shape = random_field(random, 4, density=0.2)
    stored = Field.from_arrays(field.pruned().to_arrays())
    assert len(stored.statistics.pairs) < len(field.statistics.pairs)
    hypotheses = random_hypotheses(random, shape, 2)
    before, after = field.energy(hypotheses), stored.energy(hypotheses)
    assert all(before.of(selection) == after.of(selection) for selection in every_selection(before))
