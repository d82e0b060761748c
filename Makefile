PYTHON ?= python3
BIN := .venv/bin
ENGINES ?= postgres pgbouncer spark clickhouse trino bigquery snowflake

.PHONY: demo test lint test-engines bench

demo: .venv/installed
	$(BIN)/rudsql profile fixtures/planes.csv

test: .venv/installed-dev .venv/dbt/installed
	$(BIN)/pytest

test-engines: .venv/installed-dev .venv/installed-engines .venv/dbt/installed
	tests/engines/install.sh $(ENGINES)
	RUDSQL_ENGINES="$(ENGINES)" $(BIN)/pytest tests/engines

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev .venv/installed-bench .venv/installed-engines
	tests/engines/install.sh postgres spark
	$(BIN)/python -m benchmarks $(ONLY)

.venv/installed: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

# dbt pins other versions of protobuf and pathspec than Spark and mypy need.
.venv/dbt/installed: constraints.txt | .venv/installed
	$(PYTHON) -m venv .venv/dbt
	.venv/dbt/bin/pip install --quiet --constraint constraints.txt dbt-core dbt-duckdb dbt-postgres
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@
