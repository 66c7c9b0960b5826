PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PACKAGES := cli data_scripts model_cards modeling pipelines training

# Container images often set this, and then every process that a test starts would compile torch anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow lint install

demo: install
	$(BIN)/graftbert demo

# The test models are too small to gain from a second thread, so each core gets a process.
test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

test-slow: install
	OMP_NUM_THREADS=1 $(BIN)/pytest -m slow

# mypy and import-linter cannot follow an editable install, so they get the package as a tree of links.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build/typecheck/graftbert
	for package in $(PACKAGES); do ln -sfn ../../../$$package build/typecheck/graftbert/$$package; done
	cd build/typecheck && $(abspath $(BIN))/mypy --config-file ../../pyproject.toml -p graftbert
	PYTHONPATH=build/typecheck $(BIN)/lint-imports --no-cache

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev]"
	touch $@
