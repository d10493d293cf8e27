PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: setup demo test lint docs check-bounds check-installs

setup: $(INSTALLED)
	$(BIN)/magnet compile

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: setup
	$(BIN)/magnet demo

test: setup
	MAGNET_ALL_COMPILED=1 $(BIN)/pytest -n 2 --dist loadfile

# Kernels do not check their indices, so a wrong one would read or write other memory in silence.
check-bounds: $(INSTALLED)
	NUMBA_BOUNDSCHECK=1 $(BIN)/magnet compile
	NUMBA_BOUNDSCHECK=1 MAGNET_ALL_COMPILED=1 $(BIN)/pytest -n 2 -m bounds

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(INSTALLED)
	$(BIN)/mkdocs build --strict

check-installs: $(INSTALLED)
	.ci/installs
