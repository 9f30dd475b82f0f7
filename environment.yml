# The notebooks' stack through conda-forge:
#   micromamba create -f environment.yml && micromamba activate waum && make paper VENV=
name: waum
channels:
  - conda-forge
dependencies:
  - python >=3.11
  - make
  - pip
  - defusedxml >=0.7
  - ipykernel >=6.29
  - ipython >=8.20
  - ipywidgets >=8.1
  - jinja2 >=3.1
  - joblib >=1.4
  - jupyterlab >=4.2
  - jupytext >=1.16
  - matplotlib-base >=3.9
  - nbconvert-core >=7.16
  - nbformat >=5.10
  - numpy >=2.0
  - openpyxl >=3.1
  - pandas >=2.2
  - papermill >=2.6
  - pillow >=10.3
  - pooch >=1.8
  - pyarrow >=17
  - pytorch >=2.4
  - scikit-learn >=1.6
  - scipy >=1.13
  - timm >=1.0.20
  - torchvision >=0.19
  - tqdm >=4.66
  - pip:
      - --editable .[notebooks]
