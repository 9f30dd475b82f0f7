# Every target sets up .venv when it is missing. With VENV= it uses the active environment instead.
PYTHON  ?= python3
VENV    ?= .venv
PROFILE ?= paper
RESULTS ?= results

PY    := $(if $(VENV),$(VENV)/bin/python,$(PYTHON))
READY := $(if $(VENV),$(VENV)/.has-notebooks)
SITE  := $(if $(VENV),$(VENV)/.has-site)
DEV   := $(if $(VENV),$(VENV)/.has-dev)
RUN    = $(PY) -m waum.paper --profile "$(PROFILE)" --only "$(ONLY)" --results "$(RESULTS)" $(PARAMS)

# Notebooks run in their own folder, so a relative data folder is made absolute here.
ifneq ($(WAUM_DATA),)
override WAUM_DATA := $(if $(filter /% ~%,$(firstword $(WAUM_DATA))),,$(CURDIR)/)$(WAUM_DATA)
export WAUM_DATA
endif

.PHONY: paper beyond notebooks lab site bench lint test

paper: $(READY)
	@$(RUN)

beyond: $(READY)
	@$(RUN) --group beyond

notebooks: $(READY)
	@$(RUN) --group all --publish

lab: $(READY)
	$(PY) -m jupyterlab notebooks

site: $(SITE)
	$(PY) -m sphinx -q -W --keep-going -c docs -d build/doctrees . "$(RESULTS)/site"
	@echo "Open $(RESULTS)/site/index.html"

bench: $(READY)
	$(PY) benchmarks/scoring.py
	$(PY) benchmarks/run.py

lint: $(DEV)
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy

# The conclusion reads what the other notebooks wrote, so nbval takes it last.
test: export OMP_NUM_THREADS = 1
test: lint
	rm -rf build/nbval
	$(PY) -m pytest -q -n 2 --dist loadfile --nbval --nbval-current-env \
		tests $(filter-out %_conclusion.ipynb,$(wildcard notebooks/*.ipynb))
	$(PY) -m pytest -q --nbval --nbval-current-env notebooks/*_conclusion.ipynb
	$(PY) tests/cli/check_install.py
	$(MAKE) site RESULTS=build

$(VENV)/.has-%: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit("waum needs Python 3.11 or later: try make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	$(PY) -m pip install --constraint constraints.txt --editable '.[$*]'
	touch $@ $(if $(filter dev,$*),$(READY) $(SITE))
