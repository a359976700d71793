# Every target builds its own environment in .venv, from $(PYTHON). To use one that exists, name it:
#     make test USE=/path/to/env
# The conda environment of environment.yml is used whenever it is active.
PYTHON ?= python3
USE ?= $(if $(filter persona,$(notdir $(CONDA_PREFIX))),$(CONDA_PREFIX))
BIN := $(or $(USE),$(CURDIR)/.venv)/bin
RUN := "$(BIN)/python"
needs = $(if $(USE),,$(addprefix .venv/has-,$(1)))

# nbval runs each notebook in its own folder, so a relative path would miss.
ifneq ($(filter-out /% ~%,$(firstword $(PERSONA_DATA))),)
override PERSONA_DATA := $(CURDIR)/$(PERSONA_DATA)
export PERSONA_DATA
endif

.PHONY: all test lint lab refresh replicate results book bench clean
.NOTPARALLEL:

all: $(call needs,core)  ## run the chapters on generated data, into build/chapters
	$(RUN) -m persona_lib.cli run sweeps/chapters.yml --out build/chapters

# The idle threads of BLAS and OpenMP spin, and would take the cores from the other workers.
test: $(call needs,test)  ## pytest and nbval
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(RUN) -m pytest --nbval -n auto --maxprocesses 4 tests notebooks $(ARGS)

lint: $(call needs,lint)  ## ruff on all code and notebooks, mypy on the library
	$(RUN) -m ruff check .
	$(RUN) -m ruff format --check .
	$(RUN) -m mypy

lab: $(call needs,lab)  ## open the chapters in JupyterLab; in a container, ARGS="--ip=0.0.0.0 --allow-root --no-browser"
	$(RUN) -m jupyterlab notebooks/00_overview.ipynb --ServerApp.root_dir=. $(ARGS)

refresh: $(call needs,core)  ## rewrite the committed outputs, figures/ and docs/reference.md
	$(RUN) tools/refresh.py $(ARGS)
	$(RUN) tools/reference.py

replicate: $(call needs,core)  ## rerun chapter 09, which downloads the real datasets
	$(RUN) tools/refresh.py 09
	$(RUN) tools/results.py build/replication/headlines.csv

results: replicate  ## and measure against tuned rivals: all of docs/results.csv, and the pages that quote it
	$(RUN) -m tests.benchmarks.accuracy $(ARGS)

book: $(call needs,book)  ## the chapters and docs as a site, in build/book
	$(RUN) -m sphinx -q -c book -d build/doctrees . build/book $(ARGS)
	@echo "Open $(CURDIR)/build/book/index.html"

bench: $(call needs,test)  ## time the library beside its peers
	$(RUN) -m tests.benchmarks $(ARGS)

clean:  ## remove build/
	rm -rf build

.venv/has-core: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or newer is needed: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv
	$(RUN) -m pip install --quiet --editable .
	@touch $@

.venv/has-%: .venv/has-core
	$(RUN) -m pip install --quiet --editable ".[$*]"
	@touch $@
