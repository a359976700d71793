# The same project from conda-forge. From the top of the checkout:
#     conda env create -f environment.yml && conda activate persona
# While it is active, make uses it and builds no .venv. A test keeps it in step with pyproject.toml.
name: persona
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - distributed>=2024.8
  - filelock>=3.13
  - hatchling>=1.25
  - hypothesis>=6.100
  - ipykernel>=6.17
  - ipython>=7.34
  - ipywidgets>=8.1
  - jinja2>=3.1
  - jupyter_client>=7.4.9
  - jupyterlab>=4.2
  - lazy-loader>=0.4
  - llvmlite>=0.44
  - markdown-it-py>=3
  - matplotlib-base>=3.9
  - mdit-py-plugins>=0.4
  - nbformat>=5.10
  - nbval>=0.11
  - numba>=0.61
  - numpy>=2.0
  - openpyxl>=3.1
  - pandas>=3
  - papermill>=2.6
  - pillow>=10.1
  - pooch>=1.8
  - psutil>=5.9
  - pyarrow>=16
  - pygments>=2.17
  - pyreadstat>=1.3.3
  - pytest>=8.4
  - pytest-xdist>=3.8
  - python-calamine>=0.12
  - pyyaml>=6
  - rdata>=1
  - scipy>=1.17
  - seaborn>=0.13
  - statsmodels>=0.14
  - threadpoolctl>=3.5
  - tqdm>=4.66
  - xopen>=2.1
  - pip
  # pip adds the project with math-core, the peers that the tests compare with, and the tools for the book and for linting.
  - pip:
      - --editable .[test,book,lint]
