# Each target works alone on a fresh clone. It needs Python 3.11 or newer, and npm.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup test lint format playground wheel gpu-bundle bench lock

setup: .venv/.installed node_modules/.package-lock.json
	@$(BIN)/python scripts/install_browser.py
	@$(BIN)/python scripts/install_python.py
	@$(BIN)/webjax fetch >/dev/null

test: setup
	$(BIN)/pytest $(ARGS)

lint: .venv/.installed node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

format: .venv/.installed
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

playground: setup
	$(BIN)/webjax playground $(ARGS)

wheel: .venv/.installed
	$(BIN)/python -m hatchling build --target wheel

gpu-bundle: setup
	$(BIN)/python scripts/gpu_bundle.py

bench: setup
	$(BIN)/python benchmarks/run.py $(ARGS)

# Run this after changing the dependencies in pyproject.toml. Versions that still fit are kept.
lock: $(BIN)/python
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --output-file requirements.lock

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else \
		"webjax needs Python 3.11 or newer. Name one, as in: make setup PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.installed: requirements.lock pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-deps --requirement requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	@touch $@

node_modules/.package-lock.json: package-lock.json
	@command -v npm >/dev/null || { echo "webjax needs npm. Install Node.js and try again." >&2; exit 1; }
	npm ci --ignore-scripts --loglevel=error
	@touch $@
