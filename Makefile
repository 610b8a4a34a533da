PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/pip install

# Or each process that a test starts compiles the package anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-system lint

run: .venv/.run
	@$(BIN)/relevance run

# Each worker takes a stretch of neighbouring tests, which share fixtures. The workers fill the
# cores, so numpy's own threads would only spin.
test: .venv/.dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal

# Needs chromium, redis-server and PostgreSQL's programs on the machine. Most of them wait a lot.
test-system: .venv/.system
	$(BIN)/pytest -m system -n 3 --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.dev: EXTRAS := [dev]
.venv/.system: EXTRAS := [dev,celery]
.venv/.system: INCLUDES := .venv/.dev
.venv/.run .venv/.dev .venv/.system: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) --quiet --constraint constraints.txt --editable '.$(EXTRAS)'
	@touch $@ $(INCLUDES)
