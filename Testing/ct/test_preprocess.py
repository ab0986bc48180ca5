import numpy as np
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from riblabel import curves
from riblabel.ct.preprocess import resample
from riblabel.ct.tubes import tube_voxels
from riblabel.ct.volume import Volume

seeds = st.integers(0, 10**6)


@given(seeds, st.booleans())
def test_a_spot_keeps_its_physical_place_in_any_orientation(seed, oblique):
    rng = np.random.default_rng(seed)
    spacing = rng.uniform(0.4, 3, 3)
    size = (45 / spacing).astype(int)
    spot = size * rng.uniform(0.4, 0.6, 3)
    offsets = (np.moveaxis(np.indices(size[::-1]), 0, -1)[..., ::-1] - spot) * spacing
    image = sitk.GetImageFromArray((3000 * np.exp(-(offsets**2).sum(axis=-1) / 32) - 1000).astype(np.int16))
    axes = Rotation.random(random_state=seed).as_matrix() if oblique else np.eye(3)[rng.permutation(3)]
    image.SetDirection((axes * rng.choice([-1, 1], 3)).ravel().tolist())
    image.SetSpacing(spacing.tolist())
    image.SetOrigin(rng.uniform(-300, 300, 3).tolist())

    volume = resample(image)
    weights = np.maximum(volume.array + 990.0, 0)
    centre = volume.index_to_lps(np.tensordot(np.indices(weights.shape), weights, 3) / weights.sum())
    assert volume.spacing_mm == 1.5
    assert np.linalg.norm(centre - image.TransformContinuousIndexToPhysicalPoint(spot.tolist())) < 0.15


@given(seeds)
def test_a_tube_holds_the_voxels_within_its_radius_and_no_others(seed):
    rng = np.random.default_rng(seed)
    grid = Volume(np.zeros((20, 20, 20)), rng.uniform(-1, 1, 3), 1.5)
    line, radius = rng.uniform(-5, 35, (3, 3)), rng.uniform(1, 8)
    tube = np.zeros(grid.array.shape, bool)
    tube[tube_voxels(grid, line, radius)[0]] = True
    positions = grid.positions((slice(0, 20),) * 3)
    distance = np.linalg.norm(positions[..., None, :] - curves.resample(line, 0.5), axis=-1).min(axis=-1)
    assert np.array_equal(tube, distance < radius)


@given(seeds)
def test_a_resampled_line_has_its_points_a_millimetre_apart(seed):
    line = curves.smooth(curves.resample(np.random.default_rng(seed).normal(0, 60, (2, 3)), 3.0), 2)
    np.testing.assert_allclose(np.diff(curves.arc_lengths(curves.resample(line))), 1, atol=0.01)
