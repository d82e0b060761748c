"""Every option of every command takes effect or is refused, and so does a repeated one."""

import re
import shlex
import shutil
from pathlib import Path

import duckdb
import pytest
import typer

import rudsql
from rudsql.cli import app

COMMANDS = typer.main.get_command(app).commands
OPTIONS = [
    (name, option)
    for name, command in COMMANDS.items()
    for option in command.params
    if option.param_type_name == "option"
]
NEEDED = {
    "mine": {"--target": "v", "--min-confidence": "0"},
    "check": {"": "at:day -> v", "--format": "csv"},
    "sql": {"": "at:day -> v"},
    "init": {},
    "profile": {},
    "explain": {"--metric": "sum(n)", "--before": "j = 'j0'", "--after": "j = 'j1'"},
    "borders": {"--having": "count(*) <= 2", "--max-attributes": "2"},
    "reduce": {"--target": "n"},
    "decompose": {"": "at:day, j -> u"},
    "predict": {"--target": "v"},
}
# A value for each option that takes one. A new option fails the test until it is listed.
_WORDS = shlex.split("""
    --target k  --columns k  --exclude k  --dimensions k  --hierarchies levels.yaml  --rules rules.yaml
    --min-confidence 0.5  --min-mu-plus 0.5  --min-support 0.5  --max-rmse 0.5  --max-rows 1  --top 1
    --max-attributes 0  --examples 0  --having 'sum(n) >= 31'  --order-by 'sum(n)'  --show all  --keep minimal
    --output out.json  --violations out.json  --materialize out.json  --report out.html  --format json
    --formulas quote  --nulls equal  --dialect spark  --name parts  --time-zone Asia/Tokyo
    --table t  --query 'FROM source LIMIT 9'  --where 'n > 3'  --type n=VARCHAR  --null x  --sheet Sales
    --delimiter ';'  --skip 1  --encoding utf-16  --decimal ,  --thousands .  --date-format %d/%m/%Y
    --quote "'"  --escape '\\'  --missing-columns null  --max-candidates 1  --max-fetch 1  --timeout 1e-9
    --threads 7  --memory-limit 321MiB  --min-coverage 0.5  --state out.state  --batch 1  --forget 1  --dbt m
    --holds 'j -> u'  --as hierarchies  --max-violations 2  --require k  --measure 'sum(n)'
    --metric 'count(*)'  --before 'n < 3'  --after 'n > 12'
""")
VALUES = dict(zip(_WORDS[::2], _WORDS[1::2], strict=True))


def _name(value):
    return value if isinstance(value, str) else value.opts[0]


def _given(option):
    name = option.opts[0]
    return [name] if option.is_flag else [name, VALUES[name]]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("options")
    rows = """SELECT 'k' || i % 3 AS k, 'j' || i % 4 AS j, 'u' || i % 2 AS u, i % 20 AS n,
        CASE WHEN i % 7 > 0 THEN IF(i % 3 = 0 OR i = 1, 'x', 'y') END AS v,
        TIMESTAMPTZ '2024-01-01 00:00:00Z' + INTERVAL (i * 5) HOUR AS "at" FROM range(40) AS t(i)"""
    duckdb.sql(rows).to_parquet(str(folder / "rows.parquet"))
    (folder / "levels.yaml").write_text("attributes: {at: {define: {day: 'year(\"at\")'}}, k: {chains: [j]}}")
    (folder / "rules.yaml").write_text("rules: [j -> u]")
    return folder


@pytest.fixture
def observe(cli, folder, monkeypatch):
    """Runs a command, and gives its status and all that it did: text, files, statements and settings."""
    monkeypatch.chdir(folder)
    monkeypatch.setattr("rudsql.cuboids.costs.CHEAP_CANDIDATES", 0)  # or any search here is exhaustive
    connect, settings = duckdb.connect, []

    def connect_and_tell(*arguments, config):
        settings.append((config.get("threads"), config.get("memory_limit")))
        return connect(*arguments, config=config)

    monkeypatch.setattr(duckdb, "connect", connect_and_tell)

    def observe(command, *more):
        needed = [part for pair in NEEDED[command].items() if pair[0] not in more for part in pair if part]
        settings.clear()
        result = cli(command, "rows.parquet", *needed, *more)
        written = list(Path().glob("out.*"))
        for path in written:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        lines = re.sub(r"[\d.]+ s\b|(?<=[a-z]_)\d+", "", result.output).splitlines()
        return result.exit_code, sorted(lines), written, list(settings)

    return observe


_USUAL = {}


@pytest.mark.parametrize(("command", "option"), OPTIONS, ids=_name)
def test_an_option_takes_effect_or_is_refused(observe, command, option):
    failing = ["--where", "1 <"] if option.name == "debug" else []
    shown = [] if option.name == "verbose" else ["-v"]
    if (usual := (command, *failing, *shown)) not in _USUAL:
        _USUAL[usual] = observe(*usual)
        assert _USUAL[usual][0] in ((2,) if failing else (0, 1))
        assert observe(*usual) == _USUAL[usual]  # so any difference is the option's
    assert observe(*usual, *_given(option)) != _USUAL[usual]


@pytest.mark.parametrize(("command", "option"), [each for each in OPTIONS if not each[1].multiple], ids=_name)
def test_a_repeated_option_is_refused(command, option):
    with pytest.raises(Exception, match=f"{option.opts[0]} is given more than once"):
        COMMANDS[command].make_context(command, _given(option) * 2)


@pytest.mark.parametrize(
    "arguments",
    [
        ["mine", "--exhaustive", "--min-mu-plus", "0.5"],
        ["mine", "--max-fetch", "9"],
        ["check", "--formulas", "keep", "--violations", "out.parquet"],
        ["predict", "--formulas", "keep", "--format", "jsonl"],
        ["predict", "--fetch", "--format", "csv"],
        ["reduce", "--dialect", "spark"],
    ],
)
def test_an_option_that_others_leave_idle_is_refused(observe, arguments):
    status, [message], *_ = observe(*arguments)
    assert (status, message.startswith(f"Error: {arguments[1]} does nothing")) == (2, True)


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        (rudsql.init, {"report": "out.html"}, "--report does nothing"),
        (rudsql.mine, {"dialect": "postgres"}, "--dialect does nothing"),
        (rudsql.mine, {"formulas": "keep"}, "--formulas does nothing"),
        (rudsql.mine, {"threads": 1}, "--threads does nothing"),
        (rudsql.mine, {"memory_limit": "1GB"}, "--memory-limit does nothing"),
        (rudsql.mine, {"where": ""}, "--where is empty"),
    ],
)
def test_an_idle_keyword_is_refused(command, options, message):
    connection = duckdb.connect()
    connection.execute("CREATE TABLE t AS SELECT 1 AS k")
    with pytest.raises(rudsql.RudsqlError, match=message):
        command(connection, **options)
