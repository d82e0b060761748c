import json
import signal
from pathlib import Path

import pytest
from typer.testing import CliRunner

from benchmarks import datasets
from rudsql.cli import app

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
