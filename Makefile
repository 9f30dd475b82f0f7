# Every target sets up .venv when it is missing. With VENV= it uses the active environment instead.
PYTHON  ?= python3
VENV    ?= .venv
PROFILE ?= paper
RESULTS ?= results
# TORCH=cpu sets up .venv without the GPU libraries that Linux otherwise gets.
TORCH   ?=
TORCH_INDEX ?= https://download.pytorch.org/whl/$(TORCH)

PY    := $(if $(VENV),$(VENV)/bin/python,$(PYTHON))
READY := $(if $(VENV),$(VENV)/.has-notebooks)
SITE  := $(if $(VENV),$(VENV)/.has-site)
DEV   := $(if $(VENV),$(VENV)/.has-dev)
RUN    = $(PY) -m companion --profile "$(PROFILE)" --only "$(ONLY)" --results "$(RESULTS)" $(PARAMS)

# Notebooks run in their own folder, so a relative data folder is made absolute here.
ifneq ($(WAUM_DATA),)
override WAUM_DATA := $(if $(filter /% ~%,$(firstword $(WAUM_DATA))),,$(CURDIR)/)$(WAUM_DATA)
export WAUM_DATA
endif

.PHONY: paper beyond notebooks lab workspace handout site bench lint test

paper: $(READY)
	@$(RUN)

beyond: $(READY)
	@$(RUN) --group beyond

notebooks: $(READY)
	@$(RUN) --group all --publish

lab: workspace
	$(PY) -m jupyterlab --LabApp.default_url=/lab/tree/workspace/00_index.ipynb

# Copies of the notebooks, for the reader's own work: one that exists is never overwritten.
# Jupyter only plays the moving pictures of a notebook that is signed as trusted.
NOT_COPIED = $(filter-out $(notdir $(wildcard workspace/*)),$(notdir $(wildcard notebooks/*.ipynb)))
workspace: $(READY)
	@mkdir -p workspace
	@$(if $(NOT_COPIED),cp $(addprefix notebooks/,$(NOT_COPIED)) workspace)
	@$(if $(NOT_COPIED),$(PY) -m nbformat.sign $(addprefix workspace/,$(NOT_COPIED)) >/dev/null)

# The project as students get it: no solutions, no tests, and no history that holds them.
handout:
	@mkdir -p "$(RESULTS)"
	@tar -czf "$(RESULTS)/handout.tar.gz" --exclude=__pycache__ \
		Makefile README.md LICENSE CITATION.cff pyproject.toml constraints.txt environment.yml \
		waum docs notebooks/[0-9][0-9]_* notebooks/beyond notebooks/companion
	@echo "Hand out $(RESULTS)/handout.tar.gz"

site: $(SITE)
	$(PY) -m sphinx -q -W --keep-going -c docs -d build/doctrees . "$(RESULTS)/site"
	@echo "Open $(RESULTS)/site/index.html"

bench: $(READY)
	$(PY) benchmarks/scoring.py
	$(PY) benchmarks/memory.py
	$(PY) benchmarks/run.py

lint: $(DEV)
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy
	$(if $(VENV),$(VENV)/bin/)lint-imports

# The conclusion reads what the other notebooks wrote, so nbval takes it last.
test: export OMP_NUM_THREADS = 1
test: lint
	rm -rf build/nbval
	$(PY) -m pytest -q -n 2 --dist loadfile --nbval --nbval-current-env \
		tests $(filter-out %_conclusion.ipynb,$(wildcard notebooks/*.ipynb))
	$(PY) -m pytest -q --nbval --nbval-current-env notebooks/*_conclusion.ipynb
	$(PY) tests/cli/check_install.py
	$(MAKE) site RESULTS=build
	$(PY) -m pytest -q -rs tests/check_book.py

$(VENV)/.has-%: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit("waum needs Python 3.11 or later: try make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	$(if $(TORCH),$(PY) -m pip install --no-compile --no-deps --constraint constraints.txt --index-url $(TORCH_INDEX) torch torchvision)
	$(PY) -m pip install --no-compile --constraint constraints.txt --editable '.[$*]'
	@# pip would compile on one core. A few files are not meant for this Python, and fail.
	@$(PY) -W ignore -m compileall -qq -j 0 $(VENV)/lib || true
	touch $@ $(if $(filter dev,$*),$(READY) $(SITE))
