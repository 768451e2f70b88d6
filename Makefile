# Each target sets up all that it needs, inside this folder.
PYTHON ?= python3
ROUNDS ?= 5
VENV := .venv
INSTALLED := $(VENV)/linted
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH):$(CURDIR)/.tools/bin
# Modules are compiled when first imported, and must be kept: the tests start many processes.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo reference test fuzz lint simulators warm-up

demo: $(VENV)/.run
	$(VENV)/bin/hwnn demo

# The API, report.json and the command line, made from the code.
reference: $(VENV)/.run
	$(VENV)/bin/python -m pip install --quiet -c constraints.txt -e ".[docs]"
	$(VENV)/bin/python docs/reference.py
	$(VENV)/bin/typer hwnn.cli.app utils docs --name hwnn --output reference/cli.md

test:
	$(MAKE) -j3 lint simulators warm-up
	$(VENV)/bin/pytest -n auto --dist worksteal

fuzz: $(VENV)/.test simulators
	for round in $$(seq $(ROUNDS)); do \
	  $(VENV)/bin/pytest -n auto -m hypothesis --hypothesis-profile fresh $(TESTS) || exit; \
	done

lint: $(VENV)/.test
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	@# boards/ and sim/ install inside the package, so the checkers are shown the tree as installed.
	rm -rf $(INSTALLED)/hwnn && mkdir -p $(INSTALLED) && cp -Rp hwnn pyproject.toml $(INSTALLED)
	cp -Rp boards sim $(INSTALLED)/hwnn
	cd $(INSTALLED) && mypy -p hwnn && lint-imports

warm-up: $(VENV)/.test
	$(VENV)/bin/python -m tests.warm_up

simulators:
	sh .ci/install-tools

$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml constraints.txt | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install --quiet -c constraints.txt -e .
	touch $@

$(VENV)/.test: pyproject.toml constraints.txt | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install --quiet --no-compile -c constraints.txt -e ".[test]"
	touch $@
