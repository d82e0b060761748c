"""The rows that a command works on, and the lookups beside them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from sqlglot import exp

from rudsql.engines.base import Engine
from rudsql.engines.connections import engine_for, is_database
from rudsql.engines.dialect import Dialect, subquery
from rudsql.engines.embedded import embedded
from rudsql.errors import RudsqlError
from rudsql.model.columns import Relation, Sql, spelled
from rudsql.model.notation import parse_list
from rudsql.model.options import Options
from rudsql.sources.files import FileReader
from rudsql.sources.inline import inlined
from rudsql.sources.mentions import note_mentioned_files

Place = Path | str | None
"""How a rule can refer to a table: by its file, by its name in SQL, or not at all."""


@contextmanager
def open_source(source: object, options: Options, *, keeps_text: bool = False) -> Iterator["Source"]:
    """With `keeps_text`, the columns of a text file have twins, unless a query computes the rows."""
    source = _from_environment(source)
    with engine_for(source, options) as (engine, holds_it):
        yield Source(engine, None if holds_it else source, keeps_text=keeps_text)


@contextmanager
def open_sources(
    sources: Sequence[object], options: Options
) -> Iterator[tuple["Source", list[tuple[Relation, Place]]]]:
    """Several files or frames, or the tables of one database: those that `table` lists, or else all."""
    names = parse_list(options.table or ())
    with engine_for(
        first := _from_environment(sources[0]), replace(options, table=next(iter(names), None))
    ) as (engine, holds_it):
        if len(sources) > 1 and (holds_it or any(map(is_database, sources[1:]))):
            raise RudsqlError("Give several files, or one database with --table for each of its tables.")
        if holds_it and not names and not options.query and (names := engine.tables()):
            engine.options = replace(engine.options, table=names[0])
        opened = Source(engine, None if holds_it else first)
        others = [(opened.lookup(name), name) for name in names[1:]]
        own = _place(first) if not holds_it else engine.options.table
        yield (
            opened,
            [
                (opened.relation, own),
                *others,
                *((opened.another(each), _place(each)) for each in sources[1:]),
            ],
        )


def _from_environment(source: object) -> object:
    if isinstance(source, str) and source.startswith("env:"):
        name = source.removeprefix("env:")
        if not name.isidentifier():  # the shell may have put the URL here
            raise RudsqlError("env: takes the name of an environment variable, with no $.")
        if not (source := os.environ.get(name)):
            raise RudsqlError(f"The environment variable {name} is not set.")
    return source


def _place(source: object) -> Place:
    return (
        Path(source).absolute() if isinstance(source, str | os.PathLike) and Path(source).is_file() else None
    )


class Source:
    """A table or query of the engine's, unless `local` is a file or frame."""

    def __init__(self, engine: Engine, local: object = None, *, keeps_text: bool = False) -> None:
        self.engine, self._options, self._is_local = engine, engine.options, local is not None
        self.files, self._local = FileReader(engine), local
        self.relation = self._local_rows(local, keeps_text) if self._is_local else engine.source()
        dialect, options = engine.dialect, self._options
        trees: list[exp.Expr] = (
            [] if self._is_local or options.query else [dialect.parse_table(self.relation.name)]
        )
        trees += [dialect.parse_query(options.query, "--query")] if options.query else []
        trees += [dialect.parse_expression(options.where, "--where")] if options.where else []
        note_mentioned_files(engine, *trees)

    def lookup(self, table: object, *, arx: bool = False) -> Relation:
        """A table of the engine by name, or a file or frame."""
        engine = self.engine
        if isinstance(table, str):
            note_mentioned_files(engine, engine.dialect.parse_table(table))
            return engine.named(table)
        if own := engine.own_frame(table):
            return own
        relation = (
            self.files.lookup(Path(table), arx=arx) if isinstance(table, os.PathLike) else self._frame(table)
        )
        return (
            relation
            if engine.capabilities.is_embedded
            else inlined(embedded(engine), relation, engine.dialect)
        )

    def another(self, source: object) -> Relation:
        """A further file or frame, read as the first one is."""
        if isinstance(source := _from_environment(source), str | os.PathLike):
            return self.files.source(os.fspath(source), role=Path(source).name)
        return self._frame(source)

    def beside(self, name: str) -> str | Path:
        """What a table's name means next to the source: one in its schema, or a file like it."""
        dialect, own = self.engine.dialect, self._options.table
        table = dialect.parse_table(name)
        if isinstance(self._local, str | os.PathLike):
            path = Path(self._local)
            return path.parent / (table.name + "".join(path.suffixes))
        if self._is_local:
            raise RudsqlError(f"A frame has no table {name} beside it. Name a file, such as {name}.parquet.")
        if own and not table.db and (home := dialect.parse_table(own)).db:
            return dialect.render(
                exp.Table(this=table.this, db=home.args["db"], catalog=home.args.get("catalog"))
            )
        return name

    def translated(self, dialect: Dialect) -> Sql:
        """What `table`, `query` and `where` select, for another engine, where a file is a table."""
        options, spoken = self._options, self.engine.dialect
        named = spoken.parse_table(self.relation.name)
        rows = dialect.render(named)
        if options.query:
            query = spoken.parse_query(options.query, "--query")
            for table in query.find_all(exp.Table) if self._is_local else ():
                if table.name.casefold() == "source" and not table.db:
                    table.replace(exp.alias_(named, table.alias or "source", table=True))
            rows = subquery(dialect.render(query))
        if not options.where:
            return rows
        condition = self._spelled_out(spoken.parse_expression(options.where, "--where"))
        return dialect.sql("(SELECT * FROM $rows AS whole WHERE $condition)", rows=rows, condition=condition)

    def condition(self, tree: exp.Expr, dialect: Dialect | None = None) -> Sql:
        """The user's condition on the rows, also for another engine. DuckDB takes a name in any case."""
        dialect = dialect or self.engine.dialect
        takes_any_case = self.engine.capabilities.is_embedded and dialect.name == self.engine.dialect.name
        return dialect.render(tree if takes_any_case else self._spelled_out(tree))

    def _spelled_out(self, condition: exp.Expr) -> exp.Expr:
        """With the exact names of its columns, as engines fold the case of bare names differently."""
        for column in condition.find_all(exp.Column):
            name = spelled(column.name, self.relation.columns)
            if name in self.relation.columns and not column.find_ancestor(exp.Select):
                column.set("this", exp.to_identifier(name, quoted=True))
        return condition

    def _frame(self, frame: object) -> Relation:
        from rudsql.sources.frames import read_frame

        return read_frame(embedded(self.engine), frame)

    def _local_rows(self, source: object, keeps_text: bool) -> Relation:
        """A file or frame, or the user's query over it, in which it is called `source`."""
        engine, text = self.engine, self._options.query
        if self._options.table:
            raise RudsqlError("--table is for a database. A file or a frame is one table already.")
        if isinstance(source, str | os.PathLike):
            relation = self.files.source(os.fspath(source), keeps_text=keeps_text and not text)
        else:
            relation = self._frame(source)
        if not text:
            return relation
        query = engine.dialect.parse_query(text, "--query")
        relation.check(column.name for column in query.find_all(exp.Column))

        def over(rows: Sql) -> Sql:
            shape = "WITH source AS (SELECT * FROM $rows) SELECT * FROM ($query)"
            return subquery(engine.dialect.sql(shape, rows=rows, query=query))

        selected = engine.relation(over(relation.sql), over(relation.standalone)).flawed(relation.flaws)
        return engine.pinned(replace(selected, name=relation.name))
