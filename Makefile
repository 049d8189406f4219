# Every target does its own set-up. `make PYTHON=python3.13 test` chooses the Python for a new .venv.
export PATH := $(CURDIR)/.venv/bin:$(PATH):$(CURDIR)/.tools/bin:/usr/sbin:/sbin
BIN := .venv/bin
TEST_PROGRAMS := redis-server node chromium $(if $(filter Linux,$(shell uname)),ip)
# A test that is skipped for want of a program must not turn CI green.
NEED := sh scripts/need.sh $(if $(CI),--strictly)

.PHONY: help demo test-setup test test-slow lint bench simulate lock bytecode
.NOTPARALLEL:

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' Makefile | awk -F'|' '{ printf "make %-10s %s\n", $$1, $$2 }'

demo: .venv/has-mendloop bytecode ## Watch the whole loop mend an example
	@sh scripts/need.sh redis-server
	@$(BIN)/mendloop demo
	@echo 'To have the mendloop command in this shell: . "$(CURDIR)/$(BIN)/activate"'

test-setup: .venv/has-dev bytecode
	@$(NEED) $(TEST_PROGRAMS)

test: test-setup ## Run the tests, on every core
	$(BIN)/python -P -m pytest -q -n logical --dist worksteal --durations 15

test-slow: .venv/has-dev bytecode ## Run the tests that need large downloads or minutes
	@$(NEED) $(TEST_PROGRAMS) npm
	$(BIN)/python -P -m pytest -q -m slow

lint: .venv/has-dev ## Check style, types and the direction of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	MYPYPATH=examples/bookshop $(BIN)/mypy --explicit-package-bases examples
	$(BIN)/lint-imports

bench: .venv/has-dev .venv/has-bench bytecode ## Run every benchmark
	@$(NEED) redis-server
	@failed=0; for script in benchmarks/[!_]*.py; do \
		printf '\n%s\n' "$$script"; $(BIN)/python "$$script" || failed=1; \
	done; exit $$failed

simulate: .venv/has-dev bytecode ## Run the simulator on 20,000 seeds
	$(BIN)/python tests/simulation/run.py 20000

lock: ## Pin every dependency in requirements.lock; LOCK=--upgrade takes the newest (needs uv)
	uv pip compile pyproject.toml --quiet --universal --all-extras --python-version 3.11 \
		--custom-compile-command "make lock" --output-file requirements.lock $(LOCK)

bytecode:
	@$(BIN)/python -m compileall -q daemon events workers

# The lock holds every extra, so it is given as constraints and each target installs only what it needs.
.venv/has-%: pyproject.toml requirements.lock
	@PYTHON="$(PYTHON)" sh scripts/venv.sh
	@echo "Installing mendloop$(if $(filter mendloop,$*),, and its $* extra) into .venv, as pinned in requirements.lock."
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.lock \
		--editable ".$(if $(filter mendloop,$*),,[$*])"
	@touch $@
