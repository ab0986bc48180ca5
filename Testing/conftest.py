import os
from pathlib import Path

import pytest
from hypothesis import settings

from Testing import demo_data

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def the_demo_folder():
    """The real scans that PyPI ships, under the names in `demo_data.FILES`."""
    return demo_data.fetch()


@pytest.fixture(scope="session")
def the_demo_ct(the_demo_folder):
    return the_demo_folder / "chest_ct.nii.gz"


@pytest.fixture(scope="session")
def the_demo_radiograph(the_demo_folder):
    return the_demo_folder / "chest_radiograph.dcm"


@pytest.fixture(scope="session")
def the_data_folder():
    folder = Path(os.environ.get("RIBLABEL_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the research scans are absent; set RIBLABEL_DATA to their folder")
    return folder
