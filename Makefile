# Each target does all of its own set-up, in .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: lab test check

lab: .venv/has-lab
	$(BIN)/python -m jupyterlab --allow-root notebooks

test: .venv/has-test
	sh .ci/system-packages
	$(BIN)/python -m pytest $(PYTEST_ARGS)

check: .venv/has-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
