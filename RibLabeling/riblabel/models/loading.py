"""Making a model ready for inference, once for each file."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from torch import nn

from riblabel.errors import InputError
from riblabel.models.files import shipped_path
from riblabel.ribs import Modality


def load_once[Loaded](
    load: Callable[[Path, str | None], Loaded],
    path: str | os.PathLike[str] | None,
    modality: Modality,
    device: str | None,
) -> Loaded:
    """``load(file, device)`` for this file or the shipped one, kept in memory until the file changes."""
    file = Path(path or shipped_path(modality)).resolve()
    return _loaded(load, file, file.stat().st_mtime_ns if file.exists() else 0, device)


@lru_cache(maxsize=4)
def _loaded(load: Callable[[Path, str | None], Any], file: Path, changed_ns: int, device: str | None) -> Any:
    return load(file, device)


@contextmanager
def fitting(file: Path) -> Iterator[None]:
    """Refuse the model if the block cannot build its networks from the manifest and fill them with its tensors."""
    try:
        yield
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"The weights in {file.name} do not fit their manifest; export the model again.") from error


def fold_batch_norm(net: nn.Module) -> None:
    """Fold each batch normalisation into the convolution before it, in place. The net must be in evaluation mode."""
    for block in [module for module in net.modules() if isinstance(module, nn.Sequential)]:
        if len(block) > 1 and isinstance(block[1], nn.BatchNorm2d | nn.BatchNorm3d):
            block[0] = nn.utils.fuse_conv_bn_eval(block[0], block[1])  # type: ignore[type-var]
            block[1] = nn.Identity()
