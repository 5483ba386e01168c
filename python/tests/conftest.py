"""The paths and the photo that the tests share."""

import os
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
ASTRONAUT = ROOT / "assets/astronaut.jpg"
COMMAND = Path(sysconfig.get_path("scripts")) / "haarscan"
SOFT = ROOT / "tests/data/cascades/soft.xml"

# Tests run on the CPU, unless the variable already names another device.
os.environ.setdefault("HAARSCAN_DEVICE", "cpu")


@pytest.fixture(scope="session")
def portrait():
    """The astronaut's head and shoulders, as RGB."""
    return np.asarray(Image.open(ASTRONAUT).crop((130, 20, 330, 200)))
