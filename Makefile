# Every target adds what it needs to .venv. With VENV= it uses the active environment instead.
PYTHON  ?= python3
VENV    ?= .venv
PROFILE ?= paper
RESULTS ?= results
# A build on PyTorch's own index, such as cpu. Empty is the ordinary build, from PyPI.
TORCH   ?= auto
TORCH_INDEX ?= https://download.pytorch.org/whl/$(subst auto,cpu,$(TORCH))

PY    := $(if $(VENV),$(VENV)/bin/python,$(PYTHON))
PIP    = $(PY) -m pip install --no-compile --constraint constraints.txt
RUN    = $(PY) -m companion --profile "$(PROFILE)" --only "$(ONLY)" --results "$(RESULTS)"
# The extras of pyproject.toml that a target needs.
needs  = $(if $(VENV),$(addprefix $(VENV)/.has-,$(1)))
# ONLY= may pick a notebook of beyond/ from any target.
comma := ,
picked = $(if $(filter 0 1 2 3 4 5 6 7 8 9,$(1)),,$(wildcard notebooks/beyond/*$(1)*.py))
EXTRAS = paper $(if $(strip $(foreach w,$(subst $(comma), ,$(ONLY)),$(call picked,$(w)))),beyond)

.PHONY: paper table4 beyond notebooks lab workspace slides handout assignment grade site bench lint test

paper: $(call needs,$(EXTRAS))
	@$(RUN) $(PARAMS)

table4: $(call needs,paper)
	@$(RUN) --only 11_appendix_f_cifar10h train=True $(PARAMS)

beyond: $(call needs,beyond)
	@$(RUN) --group beyond $(PARAMS)

notebooks: $(call needs,beyond)
	@$(RUN) --group all --publish $(PARAMS)

lab: $(call needs,lab) workspace
	$(PY) -m jupyterlab --ServerApp.root_dir=workspace --LabApp.default_url=/lab/tree/00_index.ipynb

workspace: $(call needs,paper)
	@$(PY) -m companion.workspace

slides: $(call needs,slides)
	@$(PY) -m companion.slides --results "$(RESULTS)"

# The project as students get it: no solutions, no tests, and no history that holds them.
handout:
	@mkdir -p "$(RESULTS)"
	@tar -czf "$(RESULTS)/handout.tar.gz" --exclude=__pycache__ \
		Makefile README.md LICENSE CITATION.cff pyproject.toml constraints.txt environment.yml \
		waum docs notebooks/[0-9][0-9]_* notebooks/beyond notebooks/companion
	@echo "Hand out $(RESULTS)/handout.tar.gz"

assignment: $(call needs,grading)
	@$(PY) -m assignment --results "$(RESULTS)"

grade: $(call needs,grading)
	@$(PY) -m assignment --results "$(RESULTS)" --grade "$(SUBMISSIONS)"

site: $(call needs,site)
	$(PY) -m sphinx -q -W --keep-going -c docs -d build/doctrees . "$(RESULTS)/site"
	@echo "Open $(RESULTS)/site/index.html"

bench: $(call needs,beyond)
	$(PY) benchmarks/scoring.py
	$(PY) benchmarks/memory.py
	$(PY) benchmarks/run.py

lint: $(call needs,dev)
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy
	$(if $(VENV),$(VENV)/bin/)lint-imports

# The conclusion reads what the other notebooks wrote, so nbval takes it last.
test: export OMP_NUM_THREADS = 1
test: lint
	rm -rf build/nbval
	$(PY) -m pytest -q -n 2 --dist loadfile --nbval --nbval-current-env \
		tests $(filter-out %_conclusion.ipynb,$(wildcard notebooks/*.ipynb notebooks/beyond/*.ipynb))
	$(PY) -m pytest -q --nbval --nbval-current-env notebooks/*_conclusion.ipynb
	$(PY) tests/cli/check_install.py
	$(MAKE) site RESULTS=build
	$(PY) -m pytest -q -rs tests/check_book.py

$(VENV)/.has-%: pyproject.toml $(VENV)/.torch
	$(PIP) --editable '.[$*]'
	@# pip would compile on one core. A few files are not meant for this Python, and fail.
	@$(PY) -W ignore -m compileall -qq -j 0 $(VENV)/lib || true
	@touch $@ $(if $(filter dev,$*),$(call needs,paper beyond lab slides grading site))

# On Linux the ordinary build brings gigabytes of libraries that only an NVIDIA GPU uses.
# torchvision is small, and must be of the same build.
GET_TORCH = $(PIP) --no-deps --disable-pip-version-check --index-url $(TORCH_INDEX) torch torchvision
$(VENV)/.torch: constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit("waum needs Python 3.11 or later: try make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
ifeq ($(TORCH),auto)
	@test "$$(uname)" != Linux || nvidia-smi -L >/dev/null 2>&1 || $(GET_TORCH) --retries 1 --timeout 5 2>/dev/null \
		|| echo "PyTorch's CPU build could not be fetched. Going on with the ordinary one."
	@! nvidia-smi -L >/dev/null 2>&1 || nvidia-smi --query-gpu=compute_cap,driver_version --format=csv,noheader \
		| awk -F', ' '$$1+0 < 7.5 || $$2+0 < 580 {old=1} END {exit old}' \
		|| { echo "This GPU or its driver is too old for PyTorch's ordinary build. Use TORCH=cu126, or TORCH=cpu."; exit 1; }
else
	$(if $(TORCH),$(GET_TORCH))
endif
	@touch $@
