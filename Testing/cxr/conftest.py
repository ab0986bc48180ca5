import pytest

from riblabel import label_radiograph
from riblabel.io.radiograph import read_radiograph
from riblabel.ribs import RibSet
from Testing.cxr.checks import image_of
from training.cxr.example import Example


@pytest.fixture(scope="session")
def the_pixels(the_demo_radiograph):
    """The real demo radiograph, which the model has not trained on, as conventionally shown and reduced."""
    return Example.of("demo", read_radiograph(the_demo_radiograph), RibSet("CXR", ())).pixels


@pytest.fixture(scope="session")
def the_result(the_pixels):
    return label_radiograph(image_of(the_pixels))
