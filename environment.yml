# Everything that `make paper` and `make test` need, through conda-forge:
#   micromamba create -f environment.yml && micromamba activate waum && make paper VENV=
# Without an NVIDIA driver, conda-forge picks PyTorch's small CPU build.
name: waum
channels:
  - conda-forge
dependencies:
  - python >=3.11
  - git
  - make
  - pip
  # The package
  - defusedxml >=0.7
  - jinja2 >=3.1.2
  - numpy >=2.0.2
  - openpyxl >=3.1
  - pandas >=2.2.2
  - pillow >=10.3
  - pooch >=1.8
  - pyarrow >=17
  - pydantic >=2.7
  - pylatexenc >=2.10
  - pytorch >=2.4
  - scikit-learn >=1.6
  - scipy >=1.13.1
  - tqdm >=4.66
  # The notebooks
  - cleanlab >=2.8
  - ipykernel >=6.29.5,<7 # version 7 was seen to stall on a widget's messages
  - ipywidgets >=8.1
  - jupyterlab >=4.2
  - jupytext >=1.16
  - matplotlib-base >=3.9
  - papermill >=2.6
  - seaborn >=0.13.2
  - timm >=1.0.26
  - torchvision >=0.19
  # The tests
  - nbval >=0.11
  - pytest >=8.2
  - pip:
      - --editable .[dev] # waum itself, and the rest of pyproject.toml
