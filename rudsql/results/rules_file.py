"""Saves what a search found as a rules file that `check` reads with no further option."""

import os
from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from rudsql import inputs
from rudsql.errors import LimitReached, RudsqlError
from rudsql.model import documents
from rudsql.model.documents import AttributeSpec, RulesFile, RuleSpec
from rudsql.model.limits import guard
from rudsql.model.measures import Rule
from rudsql.model.notation import parse_level
from rudsql.model.options import FilePath, Options
from rudsql.passwords import scrubbed


@dataclass(frozen=True)
class Meaning:
    """All that mined rules mean, beside their text."""

    options: Options
    nulls: str
    attributes: Mapping[str, AttributeSpec]
    refusal: str | None = None  # why `check` would not take this from a file
    inferred: Mapping[str, object] = field(default_factory=lambda: inputs.current().inferred)

    def rules_file(
        self, rules: Sequence[Rule], rows: int, columns: Collection[str], stopped: str | None, path: Path
    ) -> str:
        """Each rule gets its limits from its measures on a table of so many rows."""
        guards = [guard(rule.text, rule, rows) for rule in rules if rule.covered_rows]
        used = {parse_level(label, columns)[0] for rule in rules for label in (*rule.lhs, *rule.rhs)}
        return self.with_guards(guards, used, stopped, path)

    def with_guards(
        self, guards: Sequence[RuleSpec], used: Collection[str], stopped: str | None, path: Path
    ) -> str:
        """The text of the file. `used` has the attributes that the rules name."""
        if self.refusal:
            raise RudsqlError(self.refusal)
        if stopped and not guards:
            raise LimitReached(f"{stopped} It had found no rule, so nothing was written to {path}.")
        options = self.options
        read = {**options.read, "inferred": self.inferred}
        stored = RulesFile(
            nulls=self.nulls,
            time_zone=options.time_zone,
            complete=not stopped,
            query=options.query and scrubbed(options.query, [options.query]),
            where=options.where,
            read={name: value for name, value in read.items() if value != {}},
            attributes={
                name: _relative_to(spec, path.parent)
                for name, spec in self.attributes.items()
                if (name in used or spec.nested) and (spec.chains or spec.define or spec.arx)
            },
            rules=[*guards],
        )
        return documents.dump({"version": RulesFile.latest} | msgspec.to_builtins(stored))


def is_rules_file(path: FilePath | None) -> bool:
    return Path(path or "").suffix.lower() in (".yaml", ".yml")


def _relative_to(spec: AttributeSpec, folder: Path) -> AttributeSpec:
    if spec.lookup and not isinstance(spec.lookup.table, str | Path):
        raise RudsqlError("A rules file cannot hold a lookup that is a frame. Save the lookup as a file.")
    spec = deepcopy(spec)
    if spec.arx:
        spec.arx = os.path.relpath(spec.arx, folder)
    if spec.lookup and isinstance(spec.lookup.table, Path):
        spec.lookup.table = os.path.relpath(spec.lookup.table, folder)
    return spec
