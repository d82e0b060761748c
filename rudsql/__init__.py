"""Mine roll-up dependencies and cube borders with SQL, where the table lives."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rudsql.errors import EngineError as EngineError
    from rudsql.errors import LimitReached as LimitReached
    from rudsql.errors import RudsqlError as RudsqlError
    from rudsql.jobs.check import check as check
    from rudsql.jobs.init import init as init
    from rudsql.jobs.mine import mine as mine
    from rudsql.jobs.sql import sql as sql
    from rudsql.model.lattice import RollupLattice as RollupLattice
    from rudsql.model.measures import Rule as Rule
    from rudsql.model.options import Progress as Progress
    from rudsql.output.checks import Check as Check
    from rudsql.output.checks import CheckResult as CheckResult
    from rudsql.output.rules import MineResult as MineResult

# Imported on first use, so that `rudsql --help` does not wait for DuckDB.
_MODULES = {
    "errors": ["EngineError", "LimitReached", "RudsqlError"],
    "jobs.check": ["check"],
    "jobs.init": ["init"],
    "jobs.mine": ["mine"],
    "jobs.sql": ["sql"],
    "model.lattice": ["RollupLattice"],
    "model.measures": ["Rule"],
    "model.options": ["Progress"],
    "output.checks": ["Check", "CheckResult"],
    "output.rules": ["MineResult"],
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
