PYTHON ?= python3
TORCH ?= torch==2.13.0
BIN := .venv/bin
# What Qt and Slicer's views need to draw without a screen.
DEBIAN_PACKAGES := libosmesa6 libegl1 libgl1 libxkbcommon0 libdbus-1-3 libfontconfig1 fonts-dejavu-core
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: demo test bench system-packages

demo: .venv/installed
	$(BIN)/python -m Testing.demo_data
	$(BIN)/riblabel ct demo/data/chest_ct.nii.gz -o demo/ct --overwrite
	$(BIN)/riblabel cxr demo/data/chest_radiograph.dcm -o demo/cxr --overwrite
	@echo "The pictures are $(CURDIR)/demo/ct/overview.png and $(CURDIR)/demo/cxr/overview.png"

test: .venv/installed-test system-packages
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

bench: .venv/installed-test system-packages
	$(BIN)/python -m Testing.benchmarks.speed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "$(TORCH)" --editable .
	touch $@

.venv/installed-test: .venv/installed
	$(BIN)/python -m pip install --quiet --editable ".[test]"
	touch $@

system-packages:
	@if command -v apt-get >/dev/null && ! dpkg -s $(DEBIAN_PACKAGES) >/dev/null 2>&1; then \
		echo "Installing $(DEBIAN_PACKAGES)"; \
		$(AS_ROOT) apt-get update -qq && $(AS_ROOT) apt-get install -y -qq $(DEBIAN_PACKAGES); \
	fi
