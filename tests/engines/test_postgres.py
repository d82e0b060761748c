"""What a DBA would ask before letting this near a server. Each is tried on a real one."""

import json
import logging

import pytest

import rudsql
from tests.engines import servers
from tests.engines.conftest import WANTED

pytestmark = pytest.mark.skipif("postgres" not in WANTED, reason="run by make test-engines")
_SETUP = """
CREATE TYPE mood AS ENUM ('up', 'down');
CREATE COLLATION folded (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE TABLE sales AS SELECT n % 10 AS store, n % 5 AS region, n % 3 AS shift
  FROM generate_series(1, 300) AS n;
CREATE TABLE kinds (name TEXT COLLATE folded, mood mood, amount NUMERIC, notes JSON);
INSERT INTO kinds VALUES ('a', 'up', 'NaN', '{}'), ('A', 'up', 'Infinity', '{}'), ('a', 'down', 1, '{}');
CREATE ROLE reader LOGIN PASSWORD 'only-reads';
GRANT SELECT ON sales TO reader;
REVOKE TEMP ON DATABASE postgres FROM PUBLIC;
"""
_QUESTION = {"table": "sales", "target": "region", "flat": True, "min_confidence": 0}


@pytest.fixture(scope="module")
def server():
    with servers.postgres("log_statement=all") as started:
        with _connect(started, autocommit=True) as connection:
            connection.execute(_SETUP)
        yield started


def _connect(server, **keywords):
    import psycopg

    return psycopg.connect(server.url, **keywords)


def _as_reader(server):
    return server.url.replace(f"postgres:{servers.PASSWORD}", "reader:only-reads")


def test_select_rights_are_enough_and_statements_are_tagged(server):
    assert rudsql.check(_as_reader(server), "store -> region", table="sales").checks[0].passed
    assert "statement: /* rudsql */ SELECT" in (server.folder / "log").read_text()


def test_a_role_that_may_not_run_blocks_gets_the_same_rules(server):
    usual = rudsql.mine(_as_reader(server), **_QUESTION)
    with _connect(server, autocommit=True) as owner:
        owner.execute("REVOKE USAGE ON LANGUAGE plpgsql FROM PUBLIC")
        try:
            assert rudsql.mine(_as_reader(server), **_QUESTION).rules == usual.rules
        finally:
            owner.execute("GRANT USAGE ON LANGUAGE plpgsql TO PUBLIC")


def test_collations_merge_nothing_and_enums_are_text(server):
    rules = ["name -> mood:prefix_1", "amount:10 -> mood"]
    assert [each.groups for each in rudsql.check(server.url, rules, table="kinds").checks] == [2, 3]
    assert "notes:" not in rudsql.init(server.url, table="kinds")


def test_rows_inserted_during_a_run_do_not_count(server):
    with _connect(server, autocommit=True) as writer:
        writer.execute("CREATE TABLE growing AS TABLE sales")
        question = _QUESTION | {"table": "growing"}
        before = rudsql.mine(server.url, **question)
        during = rudsql.mine(
            server.url, **question, progress=lambda _: writer.execute("INSERT INTO growing VALUES (1, 2, 0)")
        )
        assert during.to_dict()["rules"] == before.to_dict()["rules"]
        assert rudsql.mine(server.url, **question).rows > before.rows


def test_without_a_snapshot_a_change_is_an_error(server):
    with _connect(server, autocommit=True) as writer, _connect(server) as read_committed:
        writer.execute("CREATE TABLE moving AS TABLE sales")
        read_committed.execute("SELECT 1")
        with pytest.raises(rudsql.EngineError, match="changed during the run"):
            rudsql.mine(
                read_committed,
                **_QUESTION | {"table": "moving"},
                progress=lambda _: writer.execute("INSERT INTO moving VALUES (1, 2, 0)"),
            )


@pytest.mark.parametrize("in_transaction", [False, True])
def test_an_open_connection_is_left_as_it_was(server, in_transaction):
    from psycopg.rows import dict_row

    def state():
        status = connection.info.transaction_status
        with connection.transaction():
            settings = connection.execute("SELECT name, setting FROM pg_settings").fetchall()
            return status, settings, connection.execute("SELECT relname FROM pg_class ORDER BY 1").fetchall()

    with _connect(server, row_factory=dict_row) as connection:
        if in_transaction:
            connection.execute("CREATE TEMP TABLE uncommitted (n INT)")
        before = state()
        assert rudsql.mine(connection, **_QUESTION).rows == 300
        assert 0 < rudsql.mine(connection, **_QUESTION, where="random() < 0.5").rows < 300
        with pytest.raises(rudsql.EngineError, match="division by zero"):
            rudsql.mine(connection, **_QUESTION, where="1 / store > 0")
        assert state() == before


def test_random_rows_are_refused_where_they_cannot_be_kept(server):
    with pytest.raises(rudsql.RudsqlError, match="other rows on each scan"):
        rudsql.mine(_as_reader(server), **_QUESTION, where="random() < 0.5")


def test_the_password_shows_nowhere(server, cli, caplog, tmp_path):
    with caplog.at_level(logging.DEBUG, "rudsql"):
        result = rudsql.mine(server.url, **_QUESTION, report=tmp_path / "report.html")
    wrong = cli(
        "init", server.url.replace(servers.PASSWORD, f"{servers.PASSWORD}2"), "--table=sales", "--debug"
    )
    assert wrong.exit_code == 2
    assert "password authentication failed" in wrong.stderr
    shown = caplog.text, json.dumps(result.to_dict()), (tmp_path / "report.html").read_text(), wrong.output
    assert servers.PASSWORD not in "".join(shown)


def test_a_server_that_stops_mid_run():
    with servers.postgres() as doomed:
        with _connect(doomed, autocommit=True) as connection:
            connection.execute(_SETUP)
        with pytest.raises(rudsql.EngineError, match=r"^Lost the connection to PostgreSQL: [^\n]*$"):
            rudsql.mine(doomed.url, **_QUESTION, progress=lambda _: doomed.stop())
