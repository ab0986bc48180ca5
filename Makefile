PYTHON ?= python3
# Slicer 5.12 embeds Python 3.12. The variable lets pyenv find that version when another is selected.
SLICER_PYTHON ?= PYENV_VERSION=3.12 python3.12
BIN := .venv/bin
SLICER_BIN := .venv-slicer/bin
# What Qt and Slicer's views need to draw without a screen.
DEBIAN_PACKAGES := libosmesa6 libegl1 libgl1 libxkbcommon0 libdbus-1-3 libfontconfig1 fonts-dejavu-core
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: demo test test-ct test-others test-in-slicer bench system-packages

demo: .venv/installed
	$(BIN)/python -m Testing.demo_data
	$(BIN)/riblabel ct demo/data/chest_ct.nii.gz -o demo/ct --overwrite
	$(BIN)/riblabel cxr demo/data/chest_radiograph.dcm -o demo/cxr --overwrite
	@echo "The pictures are $(CURDIR)/demo/ct/overview.png and $(CURDIR)/demo/cxr/overview.png"

test: .venv/installed-test .venv-slicer/installed system-packages
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	OMP_NUM_THREADS=1 $(MAKE) --jobs=2 test-others test-in-slicer test-ct

# Three parts with a thread each keep two cores busy to the end.
test-ct: .venv/installed-test
	$(BIN)/pytest Testing/ct

test-others: .venv/installed-test
	$(BIN)/pytest -m "not slicer" --ignore Testing/ct

# Types are checked against Slicer's libraries, the oldest that are tested. With numpy 2.6's stubs mypy takes minutes.
test-in-slicer: .venv-slicer/installed system-packages
	$(SLICER_BIN)/mypy
	$(SLICER_BIN)/pytest -m slicer

bench: .venv/installed-test .venv-slicer/installed system-packages
	$(BIN)/python -m Testing.benchmarks.speed $(SLICER_BIN)/python

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-test: .venv/installed
	$(BIN)/python -m pip install --quiet --editable ".[test]"
	touch $@

.venv-slicer/installed: pyproject.toml Testing/slicer-requirements.txt
	$(SLICER_PYTHON) -m venv .venv-slicer
	$(SLICER_BIN)/python -m pip install --quiet --editable ".[test]" --requirement Testing/slicer-requirements.txt
	touch $@

system-packages:
	@if command -v apt-get >/dev/null && ! dpkg -s $(DEBIAN_PACKAGES) >/dev/null 2>&1; then \
		echo "Installing $(DEBIAN_PACKAGES)"; \
		$(AS_ROOT) apt-get update -qq && $(AS_ROOT) apt-get install -y -qq $(DEBIAN_PACKAGES); \
	fi
