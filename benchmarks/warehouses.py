"""Mining on real servers, which these races start on loopback and stop again."""

import os
import random
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import duckdb

from benchmarks import datasets
from benchmarks.baseline import answer_of, pair_counts, papers_search
from benchmarks.harness import Race, Run, command
from rudsql.jobs.schema import Schema, read_hierarchies
from rudsql.jobs.session import open_table
from rudsql.model.lattice import RollupLattice
from tests.engines import servers

_TIMED_CANDIDATES = 200  # of the baseline's, drawn at random; all of them would take many minutes
_SALES_SCALES = [float(scale) for scale in os.environ.get("SALES_SCALES", "0.1 1").split()]


def _mine(source: object, workload: str, target: str, *more: object) -> tuple[Run, dict]:
    """The run, and the JSON that it printed."""
    question = ["--hierarchies", datasets.WORKLOADS / f"{workload}.yaml", "--target", target]
    run = command("mine", source, *question, "--min-support", "0.01", "--min-confidence", "0", *more)
    return Run(run.seconds, run.peak_mb, answer_of(run.answer)), run.answer


def postgres_flights() -> Iterator[Race]:
    """Both sides run in a READ ONLY transaction, so neither has a table of levels to start from."""
    import psycopg

    with (
        servers.postgres("work_mem=64MB") as server,
        psycopg.connect(server.url, autocommit=True) as connection,
    ):
        _copy(connection, "flights", datasets.flights())
        connection.execute("ALTER ROLE postgres SET default_transaction_read_only = on")
        ours, result = _mine(server.url, "flights", "arr_delay:sign", "--table", "flights")
        statements, answer = _one_group_by_each(connection)
        connection.execute("SET jit = off; BEGIN READ ONLY")
        started = time.perf_counter()
        for statement, counts in random.Random(0).sample(statements, _TIMED_CANDIDATES):
            assert connection.execute(statement).fetchone() == counts
        seconds = (time.perf_counter() - started) / _TIMED_CANDIDATES * len(statements)
    note = f"{_costs(result)}; baseline scaled up from {_TIMED_CANDIDATES} of {len(statements):,} statements"
    yield Race("flights on PostgreSQL", "one GROUP BY each, there", ours, Run(seconds, 0, answer), note)


def _copy(connection, name: str, file: Path) -> None:
    rows = duckdb.sql("FROM query_table($file)", params={"file": str(file)})
    types = (str(type_).replace("DOUBLE", "FLOAT8") for type_ in rows.types)
    columns = ", ".join(f'"{column}" {type_}' for column, type_ in zip(rows.columns, types, strict=True))
    connection.execute(f"CREATE TABLE {name} ({columns})")
    with (
        tempfile.TemporaryDirectory() as folder,
        connection.cursor().copy(f"COPY {name} FROM STDIN CSV") as copy,
    ):
        rows.write_csv(f"{folder}/rows.csv", header=False)
        copy.write(Path(folder, "rows.csv").read_bytes())
    connection.execute(f"VACUUM ANALYZE {name}")


def _one_group_by_each(connection) -> tuple[list[tuple[str, tuple]], dict]:
    """Each statement of the paper's search with its counts, and the rules. DuckDB works them out."""
    for lookup in ("planes", "airports"):
        _copy(connection, lookup, datasets.nycflights(lookup))
    files, tables = (read_hierarchies(datasets.WORKLOADS / "flights.yaml") for _ in range(2))
    for spec in tables.values():
        if spec.lookup:
            spec.lookup.table = spec.lookup.table.stem
    with (
        open_table(datasets.flights(), {}) as here,
        open_table(connection, {"table": "flights"}) as there,
        duckdb.connect() as local,
    ):
        schema, remote = Schema(here, files), Schema(there, tables)
        right = schema.level("arr_delay:sign")
        lattice = RollupLattice(schema.left_levels(apart_from=[right]))
        names = {level: f"level{number}" for number, level in enumerate([*lattice.levels, right])}
        local.execute("SET enable_progress_bar = false")
        local.execute(
            f"CREATE TABLE leveled AS FROM {here.for_users().select([*names])} WHERE {names[right]} NOTNULL"
        )
        statements = []

        def count(levels: list) -> tuple:
            counts = local.execute(
                pair_counts("leveled", [names[each] for each in levels], names[right])
            ).fetchall()[0]
            *left, target = (f"level{number}" for number in range(len(levels) + 1))
            rows = there.select([remote.level(each.label) for each in [*levels, right]])
            statements.append(
                (pair_counts(f"{rows} AS leveled WHERE {target} NOTNULL", left, target), counts)
            )
            return counts

        return statements, papers_search(lattice, count, 0.01)


def spark_sales() -> Iterator[Race]:
    """Two sizes, to show that what is fetched does not grow with the table."""
    with servers.spark("local-cluster[2,1,4096]", "spark.executor.memory=4g") as server:
        for scale in _SALES_SCALES:
            file = datasets.sales(scale)
            query = f"SELECT * FROM parquet.`{file}`"
            ours, result = _mine(server.url, "sales", "l_returnflag", "--query", query)
            embedded, _ = _mine(file, "sales", "l_returnflag")
            work = f"sales ({result['rows']:,} rows) on Spark Connect, two executors"
            yield Race(work, "rudsql on DuckDB", ours, embedded, _costs(result))


def _costs(result: dict) -> str:
    stats = result["stats"]
    return (
        f"{len(result['rules']):,} rules, {stats['candidates']:,} candidates, {stats['source_scans']} scans "
        f"(one for {stats['candidates'] / stats['source_scans']:.0f}), {stats['rows_fetched']:,} rows fetched"
    )


RACES = {"postgres": postgres_flights, "spark": spark_sales}
