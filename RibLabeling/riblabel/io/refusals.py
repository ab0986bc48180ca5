"""Refusals that several readers share."""

from __future__ import annotations

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from riblabel.errors import InputError

_MODALITIES = {"MR": "an MR scan", "PT": "a PET scan", "NM": "a nuclear medicine image", "US": "an ultrasound image"}
NOT_X_RAY = frozenset(_MODALITIES)


def damaged(name: object) -> InputError:
    return InputError(f"{name} is truncated or damaged; copy or export it again.")


def not_a_ct() -> InputError:
    return InputError("This is a single 2D image such as a radiograph, not a CT volume; use `riblabel cxr` for it.")


def not_a_radiograph() -> InputError:
    return InputError("This is a CT or another 3D volume, not a radiograph; use `riblabel ct` for it.")


def other_modality(code: str) -> InputError:
    return InputError(f"This is {_MODALITIES[code]}; ribs are found only in a CT or a chest radiograph.")


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Turn a decoder's failure into a refusal. Its own words are dropped, since they can quote the header."""
    try:
        yield
    except InputError:
        raise
    except MemoryError:
        raise InputError(f"{name} does not fit into memory; close other programs or crop it.") from None
    except FileNotFoundError as error:
        raise InputError(f"{error.filename or name} does not exist; check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{name} is a folder; give the file itself.") from None
    except PermissionError as error:
        raise InputError(f"{error.filename or name} may not be read; check its permissions.") from None
    except Exception as error:
        # An error number comes from the system, not from a decoder: a full disk or a lost drive.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise InputError(f"{name} could not be read ({error.strerror}); check the path and the disk.") from None
        # Decoders fail on damaged files in every way there is, from struct.error to AttributeError.
        raise damaged(name) from None
