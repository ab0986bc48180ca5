import numpy as np
import pytest
import torch

from riblabel.ct.foveal_net import FovealNet, NetConfig
from riblabel.ct.inference import Prediction, predict
from riblabel.ct.model import Model, for_inference, load_model
from riblabel.ct.pyramid import Pyramid
from riblabel.ct.volume import Volume

PAPER = NetConfig(widths=(4, 4, 4), depths=(3, 3, 3), fold=1, windows_hu=())
CONFIGS = [PAPER, NetConfig(widths=(6, 4, 4), depths=(2, 3, 4)), NetConfig(widths=(4, 4, 6, 4), depths=(1, 1, 2, 1))]


def a_random_net(config):
    torch.manual_seed(0)
    net = FovealNet(config).eval()
    for module in net.modules():
        if isinstance(module, torch.nn.Conv3d):
            torch.nn.init.kaiming_normal_(module.weight)
        if isinstance(module, torch.nn.BatchNorm3d):
            module.running_mean.normal_(0, 0.2)
            module.running_var.uniform_(0.5, 2)
    return net


def some_voxels(shape=(35, 42, 50)):
    return Volume(np.random.default_rng(0).integers(-100, 900, shape, dtype=np.int16), np.zeros(3), 1.5)


def test_the_papers_configuration_takes_patches_of_66_38_and_24_voxels():
    pyramid = Pyramid(some_voxels().array, PAPER)
    patches = [pyramid.patch(level, [0] * 3, [56] * 3)[None] for level in range(3)]
    assert [tuple(patch.shape[1:]) for patch in patches] == [(1, 66, 66, 66), (1, 38, 38, 38), (1, 24, 24, 24)]
    log_probabilities, _ = a_random_net(PAPER)(patches)
    assert log_probabilities.shape == (1, 4, 56, 56, 56)
    assert torch.allclose(log_probabilities.exp().sum(dim=1), torch.tensor(1.0), atol=1e-5)


@pytest.mark.parametrize("config", CONFIGS)
@pytest.mark.parametrize("tile_cells", [8, 16, 144])
def test_tiles_of_any_size_give_the_numbers_of_one_dense_pass(config, tile_cells):
    hu = some_voxels()
    pyramid = Pyramid(hu.array, config)
    with torch.no_grad():
        patches = [pyramid.patch(level, [0] * 3, pyramid.cells)[None] for level in range(config.levels)]
        dense = a_random_net(config)(patches)[0][0].exp().numpy()
    model = Model(for_inference(a_random_net(config)), torch.device("cpu"), "")
    maps = Prediction(model, hu).everywhere(gate=0, tile_cells=tile_cells)
    assert dense[1].std() > 0.01
    for volume, expected in ((maps.rib, 1 - dense[0]), (maps.first, dense[1]), (maps.twelfth, dense[2])):
        np.testing.assert_allclose(volume.array, expected, atol=5e-4)  # the maps hold half floats


def test_the_fine_level_runs_near_ribs_alone_and_loses_none(a_real_chest):
    hu = a_real_chest[0]
    slab = Volume(hu.array[90:130], hu.origin, hu.spacing_mm)
    gated, everywhere = (
        Prediction(load_model(), slab).everywhere(**options).rib.array for options in ({}, {"gate": 0})
    )
    ran = gated != 0
    assert 0 < ran.mean() < 0.1
    np.testing.assert_allclose(gated[ran], everywhere[ran], atol=5e-4)
    assert ran[everywhere > 0.5].mean() > 0.98


def test_the_fine_level_runs_at_a_click_whatever_the_coarse_levels_say():
    hu = some_voxels()
    model = Model(for_inference(a_random_net(CONFIGS[1])), torch.device("cpu"), "")
    click = np.array([[30.0, 30.0, 30.0]])
    prediction = Prediction(model, hu)
    assert not prediction.everywhere(gate=2).rib.array.any()
    expected = Prediction(model, hu).everywhere(gate=0).rib.nearest(click)[0]
    assert prediction.near(click).rib.nearest(click)[0] == pytest.approx(expected, abs=5e-4)
    assert expected > 0.01


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cuda_gives_the_maps_of_the_cpu(a_phantom):
    cpu, cuda = (predict(load_model(device=device), a_phantom[0]).rib.array for device in ("cpu", "cuda"))
    assert ((cpu > 0.5) != (cuda > 0.5)).sum() < 0.002 * (cpu > 0.5).sum()


def test_a_second_opinion_is_the_mean_with_the_mirrored_scans_near_the_points_alone():
    hu, model = some_voxels(), Model(for_inference(a_random_net(CONFIGS[1])), torch.device("cpu"), "")
    scan = tuple(map(slice, hu.array.shape))
    flipped = Volume(hu.array[..., ::-1].copy(), hu.origin, hu.spacing_mm)
    mirrored = Prediction(model, flipped).everywhere(gate=0).rib.array[scan][..., ::-1]
    prediction, point = Prediction(model, hu), np.array([[20.0, 30, 25]])
    plain = prediction.everywhere(gate=0).rib.array[scan].copy()
    both, near = prediction.with_mirror_image(point).rib.array[scan], hu.box_around(point, 10)
    assert np.abs(plain - mirrored)[near].max() > 0.05
    np.testing.assert_allclose(both[near], (plain + mirrored)[near] / 2, atol=2e-3)
    np.testing.assert_allclose(both[..., 30:], plain[..., 30:], atol=2e-3)
