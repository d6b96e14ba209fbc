# Each target sets up .venv first, if it is missing or the dependencies have changed.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
CHAPTERS ?= $(wildcard chapters/*.ipynb)
# Our tests are small, so one to a core gets more done than all cores on each.
SIDE_BY_SIDE := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: book test lint test-colab chapters tables lab bench

book: $(READY)
	rm -rf _build
	$(BIN)/jupyter-book build --quiet --warningiserror --nitpick --keep-going .
	@echo "Open file://$(CURDIR)/_build/html/index.html"

test: lint
	$(SIDE_BY_SIDE) --dist worksteal
	MLLIB_OFFLINE=1 $(SIDE_BY_SIDE) --dist loadscope --nbval-lax --nbval-current-env $(CHAPTERS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test-colab: $(READY)
	$(BIN)/pytest -m colab

chapters: $(READY)
	$(BIN)/python -m tools.execute $(CHAPTERS)

tables: $(READY)
	$(BIN)/python -m tools.results

lab: $(READY)
	$(BIN)/jupyter trust $(CHAPTERS)
	$(BIN)/jupyter lab chapters

bench: book
	$(BIN)/python -m benchmarks.table $(SUITES)

$(READY): pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt
	touch $@
