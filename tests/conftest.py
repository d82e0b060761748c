import json
import signal
from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

from benchmarks import datasets
from rudsql.cli import app
from rudsql.engines.embedded import Embedded

FIXTURES = Path(__file__).parent.parent / "fixtures"


@pytest.fixture(autouse=True)
def _ctrl_c_is_heard():
    """A shell starts background jobs with SIGINT ignored, and the tests of Ctrl-C would never end."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def weather():
    return FIXTURES / "weather.parquet"


@pytest.fixture(scope="session")
def flights():
    return datasets.flights()


@pytest.fixture
def cli():
    """Runs a command in this process. `.json` of the result is its parsed output, where that is JSON."""

    def run(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        if "json" in arguments and result.stdout:
            result.json = json.loads(result.stdout, parse_constant=pytest.fail)
        return result

    return run


@pytest.fixture(autouse=True)
def _small_tables_get_the_plans_of_large_ones(request, monkeypatch):
    """In a test with a seed, every third has a GROUP BY for each child of a cuboid of a few cells."""
    seed = getattr(request.node, "callspec", None) and request.node.callspec.params.get("seed")
    if isinstance(seed, int) and seed % 3 == 2:
        monkeypatch.setattr(Embedded, "capabilities", replace(Embedded.capabilities, branch_cells=30))
