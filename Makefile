PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: install demo test test-slow test-oldest bench reference

install: .venv/installed

demo: install
	$(BIN)/medalkit demo

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/pytest -n 2

test-slow: .venv/installed-dev
	$(BIN)/pytest -n 2 -m slow

# On Kaggle's Python, as the oldest versions have no wheels for later ones.
test-oldest:
	python3.12 -m venv .venv/oldest
	grep -vE '^requires|darwin' pyproject.toml | grep -oE '"[a-z0-9-]+>=[0-9.]+' | sed 's/"//; s/>=/==/' > .venv/oldest/versions.txt
	.venv/oldest/bin/pip install -c .venv/oldest/versions.txt -e '.[dev]'
	.venv/oldest/bin/pytest -n 2 $(ARGS)

bench: .venv/installed-dev
	$(BIN)/pip install -q -e '.[bench]'
	$(BIN)/python -m benchmarks $(ARGS)

reference: .venv/installed-dev
	$(BIN)/python docs/reference/generate.py

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -e '.[dev]'
	touch $@ .venv/installed
