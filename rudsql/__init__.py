"""Mine roll-up dependencies and cube borders with SQL, where the table lives."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rudsql.commands.borders import borders as borders
    from rudsql.commands.check import check as check
    from rudsql.commands.decompose import decompose as decompose
    from rudsql.commands.explain import explain as explain
    from rudsql.commands.init import init as init
    from rudsql.commands.mine import mine as mine
    from rudsql.commands.predict import predict as predict
    from rudsql.commands.profile import profile as profile
    from rudsql.commands.reduce import reduce as reduce
    from rudsql.commands.sql import sql as sql
    from rudsql.errors import CheckFailed as CheckFailed
    from rudsql.errors import EngineError as EngineError
    from rudsql.errors import LimitReached as LimitReached
    from rudsql.errors import RudsqlError as RudsqlError
    from rudsql.model.cube import ALL as ALL
    from rudsql.model.cube import EMPTY as EMPTY
    from rudsql.model.cube import Cell as Cell
    from rudsql.model.cube import CubeLattice as CubeLattice
    from rudsql.model.lattice import RollupLattice as RollupLattice
    from rudsql.model.measures import Rule as Rule
    from rudsql.model.options import Progress as Progress
    from rudsql.results.borders import Borders as Borders
    from rudsql.results.borders import Solution as Solution
    from rudsql.results.checks import Check as Check
    from rudsql.results.checks import CheckResult as CheckResult
    from rudsql.results.dbt import DbtTests as DbtTests
    from rudsql.results.decompositions import DecomposeResult as DecomposeResult
    from rudsql.results.explanations import Explanation as Explanation
    from rudsql.results.explanations import Segment as Segment
    from rudsql.results.plans import Plan as Plan
    from rudsql.results.predictions import Predictor as Predictor
    from rudsql.results.predictions import PredictResult as PredictResult
    from rudsql.results.profiles import ProfileResult as ProfileResult
    from rudsql.results.reductions import ReduceResult as ReduceResult
    from rudsql.results.reductions import Reduction as Reduction
    from rudsql.results.rules import MineResult as MineResult

# Imported on first use, so that `rudsql --help` does not wait for DuckDB.
_MODULES = {
    "errors": ["CheckFailed", "EngineError", "LimitReached", "RudsqlError"],
    "commands.borders": ["borders"],
    "commands.check": ["check"],
    "commands.decompose": ["decompose"],
    "commands.explain": ["explain"],
    "commands.init": ["init"],
    "commands.mine": ["mine"],
    "commands.predict": ["predict"],
    "commands.profile": ["profile"],
    "commands.reduce": ["reduce"],
    "commands.sql": ["sql"],
    "model.cube": ["ALL", "EMPTY", "Cell", "CubeLattice"],
    "model.lattice": ["RollupLattice"],
    "model.measures": ["Rule"],
    "model.options": ["Progress"],
    "results.borders": ["Borders", "Solution"],
    "results.checks": ["Check", "CheckResult"],
    "results.dbt": ["DbtTests"],
    "results.explanations": ["Explanation", "Segment"],
    "results.plans": ["Plan"],
    "results.rules": ["MineResult"],
    "results.decompositions": ["DecomposeResult"],
    "results.predictions": ["Predictor", "PredictResult"],
    "results.profiles": ["ProfileResult"],
    "results.reductions": ["ReduceResult", "Reduction"],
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
