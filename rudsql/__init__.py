"""Mine roll-up dependencies and cube borders with SQL, where the table lives."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rudsql.errors import EngineError as EngineError
    from rudsql.errors import LimitReached as LimitReached
    from rudsql.errors import RudsqlError as RudsqlError
    from rudsql.jobs.borders import borders as borders
    from rudsql.jobs.check import check as check
    from rudsql.jobs.decompose import decompose as decompose
    from rudsql.jobs.init import init as init
    from rudsql.jobs.mine import mine as mine
    from rudsql.jobs.predict import predict as predict
    from rudsql.jobs.reduce import reduce as reduce
    from rudsql.jobs.sql import sql as sql
    from rudsql.model.cube import ALL as ALL
    from rudsql.model.cube import EMPTY as EMPTY
    from rudsql.model.cube import Cell as Cell
    from rudsql.model.cube import CubeLattice as CubeLattice
    from rudsql.model.lattice import RollupLattice as RollupLattice
    from rudsql.model.measures import Rule as Rule
    from rudsql.model.options import Progress as Progress
    from rudsql.output.borders import Borders as Borders
    from rudsql.output.borders import Solution as Solution
    from rudsql.output.checks import Check as Check
    from rudsql.output.checks import CheckResult as CheckResult
    from rudsql.output.rules import MineResult as MineResult
    from rudsql.output.uses.decompositions import DecomposeResult as DecomposeResult
    from rudsql.output.uses.predictions import Predictor as Predictor
    from rudsql.output.uses.predictions import PredictResult as PredictResult
    from rudsql.output.uses.reductions import ReduceResult as ReduceResult
    from rudsql.output.uses.reductions import Reduction as Reduction

# Imported on first use, so that `rudsql --help` does not wait for DuckDB.
_MODULES = {
    "errors": ["EngineError", "LimitReached", "RudsqlError"],
    "jobs.borders": ["borders"],
    "jobs.check": ["check"],
    "jobs.decompose": ["decompose"],
    "jobs.init": ["init"],
    "jobs.mine": ["mine"],
    "jobs.predict": ["predict"],
    "jobs.reduce": ["reduce"],
    "jobs.sql": ["sql"],
    "model.cube": ["ALL", "EMPTY", "Cell", "CubeLattice"],
    "model.lattice": ["RollupLattice"],
    "model.measures": ["Rule"],
    "model.options": ["Progress"],
    "output.borders": ["Borders", "Solution"],
    "output.checks": ["Check", "CheckResult"],
    "output.rules": ["MineResult"],
    "output.uses.decompositions": ["DecomposeResult"],
    "output.uses.predictions": ["Predictor", "PredictResult"],
    "output.uses.reductions": ["ReduceResult", "Reduction"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'rudsql' has no attribute {name!r}")
        return getattr(import_module(f"rudsql.{_HOMES[name]}"), name)

    def __dir__():
        return __all__
