"""The network's fine level, computed for chosen cells alone.

Ribs fill about 1% of a chest, in a thin shell that cuts through most tiles. So each convolution is
done as a gather and a matrix product over just the cells that the next one needs. The numbers are
those of the dense network.
"""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor, nn

from riblabel.ct.classes import CLASS_NAMES
from riblabel.ct.foveal_net import FovealNet

_CHUNK_CELLS = 2048


def fine_probabilities(net: FovealNet, read: Callable[[Tensor], Tensor], context: Tensor, wanted: Tensor) -> Tensor:
    """Class probabilities (cells, voxels in a cell, classes) for the cells of the mask ``wanted``, in its order.

    ``net`` has its batch normalisation folded in; ``context`` is (channels, z, y, x). ``read`` gives the
    input of the cells that have these flat indices in the patch.
    """
    convs = [m for part in (net.pathways[0], net.merge_block, net.classifier) for m in part.modules() if _is_conv(m)]
    margin = len(convs)
    masks = [nn.functional.pad(wanted, (margin,) * 6)]
    for _ in convs:
        masks.insert(0, _grown(masks[0]))
    _, height, width = masks[0].shape
    steps = torch.arange(-1, 2, device=wanted.device)
    rows_around = ((steps[:, None] * height + steps) * width - 1).flatten()

    cells = masks[0].flatten().nonzero()[:, 0]
    features = read(cells)
    row_of = torch.empty(masks[0].numel(), dtype=torch.int32, device=wanted.device)
    for layer, (conv, mask) in enumerate(zip(convs, masks[1:], strict=True)):
        row_of[cells] = torch.arange(len(cells), dtype=torch.int32, device=wanted.device)
        cells = mask.flatten().nonzero()[:, 0]
        features = _convolve(conv, features, row_of[cells + rows_around[:, None]])
        if layer < margin - 1:
            features.relu_()
        if layer == net.config.depths[0] - 1:
            z, y, x = ((axis - net.config.depths[0]) // 2 for axis in mask.nonzero(as_tuple=True))
            coarse = context.permute(1, 2, 3, 0)
            features += coarse.flatten(0, 2).index_select(0, (z * coarse.shape[1] + y) * coarse.shape[2] + x)
    return features.reshape(len(features), -1, len(CLASS_NAMES)).permute(2, 0, 1).softmax(dim=0).permute(1, 2, 0)


def _is_conv(module: nn.Module) -> bool:
    return isinstance(module, nn.Conv3d)


def _grown(mask: Tensor) -> Tensor:
    for axis in range(3):
        mask = mask | mask.roll(1, axis) | mask.roll(-1, axis)
    return mask


def _convolve(conv: nn.Module, features: Tensor, rows: Tensor) -> Tensor:
    """Neighbours along x are neighbours in ``features`` too, so nine reads of three cells fetch all 27."""
    count, channels = features.shape
    triples = features.contiguous().as_strided((count - 2, 3 * channels), (channels, 1))
    # The product is written as a 9 x 1 convolution, which on a CPU is twice as quick as a matrix product.
    weight = conv.get_parameter("weight").permute(0, 2, 3, 4, 1).reshape(-1, 9, 1, 3 * channels).permute(0, 3, 1, 2)
    result = features.new_empty(rows.shape[1], len(weight))
    for part, out in zip(rows.split(_CHUNK_CELLS, dim=1), result.split(_CHUNK_CELLS), strict=True):
        gathered = triples.index_select(0, part.flatten()).view(1, 9, -1, 3 * channels).permute(0, 3, 1, 2)
        out.copy_(nn.functional.conv2d(gathered, weight, conv.get_parameter("bias"))[0, :, 0].T)
    return result
