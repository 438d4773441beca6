PYTHON ?= python3
VENV ?= .venv
HOSTS ?= $(HOME)/.cache/loom-hosts
WINDOWS ?= $(HOME)/.cache/loom-windows
BIN := $(abspath $(VENV))/bin

.PHONY: demo test hosts lint generate compat windows any-case clean

demo: $(VENV)/installed
	PATH="$(BIN):$$PATH" examples/tour.sh

test: $(VENV)/installed-dev
	$(BIN)/python -m pytest -n auto

# The real hosts against a scripted model, with no network but localhost. Needs Linux and Node.
# Codex's sandbox may write anywhere in /tmp, so the tests' files are kept elsewhere.
hosts: $(VENV)/installed-dev $(HOSTS)/installed
	HOSTS="$(HOSTS)" TMPDIR=/var/tmp unshare --map-root-user --net \
		sh -c 'ip link set lo up && $(BIN)/python -m pytest tests/hosts/real_hosts.py tests/hosts/real_defaults.py'

$(HOSTS)/installed: Makefile
	npm install --prefix "$(HOSTS)" --ignore-scripts \
		@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 \
		@github/copilot@1.0.102 opencode-ai@1.19.5
	touch $@

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 loom_cli
	$(BIN)/mypy --platform darwin loom_cli
	$(BIN)/lint-imports

# Man pages, completion scripts and the command reference.
generate: $(VENV)/installed
	$(BIN)/python -m tools.generate .

# The tests on each supported Python that is installed, and with the lowest dependency versions.
compat:
	.ci/compat

# The tests on Windows Python under Wine, against the installed wheel.
windows:
	WINDOWS="$(WINDOWS)" .ci/windows $(TESTS)

# The tests that touch names, in a folder that ignores case as a Mac's does. Needs root and zfs-fuse.
any-case: TESTS ?= $(addprefix tests/,code doctor index links memory notes removal sources transfer vaults \
	workspace/test_discovery.py workspace/test_workspace.py \
	git/test_pulling.py::test_a_name_that_changes_only_its_case_is_pulled)
any-case: $(VENV)/installed-dev
	VENV="$(VENV)" .ci/any-case $(TESTS)

clean:
	rm -rf $(VENV) dist

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --editable '.[semantic,mcp,dev,benchmarks]'
	touch $@
