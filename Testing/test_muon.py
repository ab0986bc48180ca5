import pytest
import torch
from torch import nn

from training.loop import Optimisation, fit


def trained(folder, steps, layout=torch.contiguous_format):
    torch.manual_seed(0)
    net = nn.Sequential(nn.Conv2d(1, 6, 3, bias=False), nn.ReLU(), nn.Conv2d(6, 4, 3, bias=False), nn.Conv2d(4, 4, 1))
    images, wanted = torch.randn(8, 1, 9, 9), torch.randn(8, 4, 5, 5)
    net.to(memory_format=layout)
    settings = Optimisation(steps, "muon", learning_rate=0.01, schedule="constant")
    fit(net, lambda step: {"error": (net(images) - wanted).square().mean()}, settings, folder, lambda steps: None)
    return net, (net(images) - wanted).square().mean()


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
def test_a_hidden_kernel_moves_alike_in_all_directions_of_its_output(tmp_path, layout):
    (start, before), (stepped, after) = (trained(tmp_path / str(steps), steps, layout) for steps in (0, 1))
    moves = torch.linalg.svdvals((stepped[2].weight - start[2].weight).flatten(1)) / (0.01 * 0.2 * 54**0.5)
    assert 0.6 < moves.min() <= moves.max() < 1.3
    assert after < before


def test_both_memory_layouts_learn_the_same(tmp_path):
    first, last = trained(tmp_path / "first", 5)[0], trained(tmp_path / "last", 5, torch.channels_last)[0]
    torch.testing.assert_close(first.state_dict(), last.state_dict(), atol=2e-3, rtol=0)


def test_a_resumed_run_keeps_its_momentum(tmp_path):
    trained(tmp_path / "resumed", 2)
    resumed, unbroken = (trained(tmp_path / name, 4)[0] for name in ("resumed", "unbroken"))
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), atol=0, rtol=0)
