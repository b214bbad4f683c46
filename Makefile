# Each target makes its own environment in .venv, and needs only Python 3.11+ and make.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
SERVICES ?= all
# The extras that each dependency group's tests use.
EXTRAS.dev := alerts,lakefs,mcp,pandas,delta,iceberg,s3,sftp,mongodb,cassandra,postgres,mysql,duckdb
EXTRAS.services := $(EXTRAS.dev),spark,trino,clickhouse

.PHONY: demo test test-services lint bench docs pins

demo: $(VENV)/.tabvet
	$(BIN)/tabvet check -c examples/shop
	@echo
	@echo "That data is clean. Now try a dirty copy:"
	@echo "  $(BIN)/tabvet check examples/shop/orders_dirty.csv -c examples/shop"

test: $(VENV)/.dev
	$(BIN)/pytest --quiet --numprocesses auto

# Installs and starts real servers and a browser. For some only: SERVICES="postgres s3".
test-services: $(VENV)/.services
	$(BIN)/pytest --quiet -m service --services "$(SERVICES)"

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# For some suites only, or smaller tables: BENCH="check --scale 0.1".
bench: $(VENV)/.services
	$(BIN)/python -m benchmarks $(BENCH)

docs: $(VENV)/.tabvet
	$(BIN)/python -m tabvet.contract.reference docs

pins: $(VENV)/.dev
	echo '.[$(EXTRAS.services)]' | $(BIN)/uv pip compile - --group services --universal --quiet \
		--python-version 3.11 --no-emit-package tabvet --no-header --no-annotate -o constraints.txt

$(VENV)/.tabvet: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --upgrade 'pip>=25.1'
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.dev $(VENV)/.services: $(VENV)/.%: $(VENV)/.tabvet
	$(INSTALL) --editable '.[$(EXTRAS.$*)]' --group $*
	@touch $@
