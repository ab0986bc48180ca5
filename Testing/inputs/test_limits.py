"""Enormous claims are refused by a process that could not hold them."""

import gzip
import json
import os
import struct
import subprocess
import sys
import zipfile
import zlib

import nibabel
import numpy as np
import pytest
from pydicom import uid

from riblabel.io import limits, voxels
from Testing.inputs import dicom_files
from Testing.inputs.checks import voxels as array_of
from Testing.inputs.dicom_files import ct_slices, radiograph, write

READ_UNDER_A_CAP = """
import json, resource, sys
from riblabel import InputError
from riblabel.io.dicom import projection, stack
from riblabel.io.radiograph import read_radiograph
from riblabel.io.scan import read_scan

in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**28,) * 2)
messages = {}
for path in sys.argv[1:]:
    try:
        messages[path] = (read_radiograph if "cxr" in path else read_scan)(path).description
    except InputError as error:
        messages[path] = str(error)
print(json.dumps(messages))
"""


def nifti_claiming(shape):
    header = nibabel.Nifti1Header()
    header.set_data_shape(shape)
    header.set_data_dtype(np.int16)
    return header.binaryblock + bytes(2000)


def png_claiming(side):
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0), b"IDAT" + zlib.compress(bytes(99))]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space as Linux does")
def test_enormous_claims_are_refused_within_256_mib(the_small_ct, tmp_path):
    expected = {}

    def case(name, words, content=None):
        expected[name] = words
        if content:
            (tmp_path / name).write_bytes(content)
        return tmp_path / name

    for side, words in ((30000, "limit"), (1200, "truncated")):
        sizes = f"{side} {side} {side}"
        case(f"{side}.nii", words, nifti_claiming((side,) * 3))
        case(f"{side}.nii.gz", words, gzip.compress(nifti_claiming((side,) * 3)))
        case(
            f"{side}.nrrd", words, f"NRRD0004\ntype: short\ndimension: 3\nsizes: {sizes}\nencoding: gzip\n\nx".encode()
        )
        meta = f"NDims = 3\nDimSize = {sizes}\nElementType = MET_SHORT\nElementDataFile = LOCAL\nx"
        case(f"{side}.mha", words, meta.encode())
    for side in (10000, 60000):
        case(f"cxr{side}.png", "limit", png_claiming(side))
    write([radiograph(array_of(the_small_ct)[0], Rows=60000, Columns=60000)], case("cxr", "limit"))
    write(ct_slices(the_small_ct, Rows=60000, Columns=60000), case("wide", "limit"))
    write(ct_slices(the_small_ct, Rows=5000, Columns=5000), case("short", "truncated"))
    write(ct_slices(the_small_ct, NumberOfFrames=2**30)[:1], case("frames", "limit"))
    packed = ct_slices(the_small_ct)
    for one in packed:
        dicom_files.compress(one, uid.RLELossless, tmp_path)
        one.Rows = one.Columns = 5000
    write(packed, case("packed", "truncated"))
    with (
        zipfile.ZipFile(case("zeros.zip", "would expand to 300 MiB"), "w", zipfile.ZIP_DEFLATED) as bomb,
        bomb.open("zeros", "w") as member,
    ):
        for _ in range(300):
            member.write(bytes(2**20))
    write(ct_slices(the_small_ct), case("sound", "64 x 50 x 40 voxels"))

    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", READ_UNDER_A_CAP, *expected]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=True)
    assert {name: text for name, text in json.loads(done.stdout).items() if expected[name] not in text} == {}


def test_the_limits_lie_above_a_whole_body_of_3000_slices():
    assert voxels.volume_size((768, 768, 3000)) == (768, 768, 3000)
    assert limits.MAX_FILES > 3000
    assert limits.MAX_ZIP_BYTES > 768 * 768 * 2 * 3000
