"""Reads files into the embedded engine."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from sqlglot import exp

from rudsql.errors import RudsqlError
from rudsql.model.columns import Relation

if TYPE_CHECKING:
    from rudsql.engines.embedded import Embedded


def is_data_file(name: str) -> bool:
    """Whether a lookup's `table` names a file rather than a table."""
    return bool({".csv", ".tsv", ".parquet", ".jsonl", ".json"} & {*Path(name.lower()).suffixes})


def read_file(engine: "Embedded", path: Path, *, arx: bool = False) -> Relation:
    """A file or glob. An ARX file has no header: its columns are `value`, `level_1`, `level_2`, ..."""
    dialect = engine.dialect
    if not path.exists():
        raise RudsqlError(f"No such file: {path}")
    name = dialect.literal(str(path))
    if path.suffix == ".parquet":
        return engine.relation(dialect.sql("read_parquet($path)", path=name))
    if arx:
        call = dialect.sql("read_csv($path, header=false, all_varchar=true)", path=name)
        names = [dialect.literal(f"level_{n}" if n else "value") for n in range(len(engine.describe(call)))]
        call = dialect.sql(
            "read_csv($path, header=false, all_varchar=true, names=[$names])", path=name, names=names
        )
    else:
        call = dialect.sql("read_csv($path, header=true, sample_size=-1)", path=name)
        given = engine.options.get("type") or {}
        types = dict(given) if isinstance(given, Mapping) else dict(each.rsplit("=", 1) for each in given)
        names = [column.name for column in engine.describe(dialect.sql("read_csv($path)", path=name))]
        if own := {column: types[column] for column in names if column in types}:
            call = dialect.sql(
                "read_csv($path, header=true, sample_size=$sample, types=$types)",
                path=name,
                sample=2048 if len(own) == len(names) else -1,
                types=exp.Struct(
                    expressions=[
                        exp.PropertyEQ(this=exp.convert(k), expression=exp.convert(v)) for k, v in own.items()
                    ]
                ),
            )
    table, _ = engine.create("file", dialect.sql("SELECT * FROM $rows", rows=call))
    return engine.relation(table, standalone=call)
