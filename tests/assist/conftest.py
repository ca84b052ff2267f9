import sys

import pytest

from tests.support.project import write

FILES = {
    "README.md": "# Ferry\n\nBooks crossings.\n",
    "ferry/fares.py": "CHILD_FARE = 4\n\n\ndef fare_for(age):\n    return CHILD_FARE if age < 12 else 9\n",
    "ferry/tickets.py": "from ferry.fares import fare_for\n\n\n"
    "def price(ages):\n    return sum(map(fare_for, ages))\n",
    "harbour.toml": "berths = 6\n",
}


@pytest.fixture
def project(workspace):
    for name, text in FILES.items():
        write(workspace / name, text)
    return workspace


@pytest.fixture
def small(model_server):
    """A small model, behind a server that holds replies to a schema."""
    model_server.pose_as("llama.cpp", billions=3)
    return model_server


@pytest.fixture
def fares(project):
    return project / "ferry/fares.py"


@pytest.fixture
def tested(project):
    """`tested(assertion)` gives the project a test."""

    def add(assertion):
        write(project / "test_fares.py", f"from ferry.fares import fare_for\n\nassert {assertion}\n")
        write(project / "Makefile", f"test:\n\t{sys.executable} -B test_fares.py\n")

    return add
