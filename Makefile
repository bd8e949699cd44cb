# Every target sets up what it needs. The machine needs only python3 (3.14 or later), make and git.

PYTHON ?= python3
BIN := .venv/bin
RUNTIME := .venv/.runtime
DEV := .venv/.dev

UV := $(or $(shell command -v uv),$(BIN)/uv)
UV_PIP := UV_SYSTEM_CERTS=1 "$(UV)" pip
INSTALL := $(UV_PIP) install --quiet --compile-bytecode --python $(BIN)/python
COMPILE := $(UV_PIP) compile --quiet --universal --python-version 3.14 --custom-compile-command "make pin"

ifneq ($(filter-out local,$(MODEL)),)
$(warning MODEL=$(MODEL) is ignored. Use MODEL=local, or set LLM_BASE_URL and LLM_MODEL)
endif
LOCAL_MODEL := $(filter local,$(MODEL))

.PHONY: help demo stack up test lint format bench compare soak simulate chaos deployment restore install-check fuzz live screenshots recordings pin

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-13s %s\n", $$1, $$2}' Makefile

demo: $(if $(LOCAL_MODEL),$(DEV),$(RUNTIME)) ## Follow one refund from proposal to record (MODEL=local: on a live model)
	@$(BIN)/python -m examples.demo $(if $(LOCAL_MODEL),--local-model)

stack: $(DEV) ## Run the five services on Kafka and PostgreSQL until Ctrl-C
	@$(BIN)/python -m deploy.local

up: $(RUNTIME) ## Run the same in containers, with Docker Compose
	@$(BIN)/python -m deploy.variables
	docker compose up --build --wait

test: lint ## Lint, then run the tests
	$(BIN)/pytest --numprocesses 4 --dist loadgroup

lint: $(DEV) ## Check format, style, types and the boundaries between services
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(DEV) ## Sort imports and format the code
	$(BIN)/ruff check --select I --fix
	$(BIN)/ruff format

bench: $(DEV) ## Measure throughput, latency, CPU and memory (ARGS=--help: more)
	$(BIN)/python -m benchmarks $(ARGS)

compare: $(DEV) ## Run the same job on Restate, DBOS and LangGraph, in alternating rounds
	$(BIN)/python -m benchmarks.peers $(ARGS)

soak: $(DEV) ## Keep a load up for 30 minutes, and fail if memory, latency or the outbox grows
	$(BIN)/python -m benchmarks.soak $(ARGS)

simulate: $(DEV) ## Simulate faults from 20,000 seeds
	$(BIN)/python -m tests.simulation --seeds 20000

chaos: $(DEV) ## Crash real processes under load
	$(BIN)/python -m tests.chaos

deployment: $(DEV) ## Check the compose file and the Helm chart, and run what they describe as local processes
	$(BIN)/pytest tests/deployment/check_containers.py

restore: $(DEV) ## Restore backups in both modes, and count the effects
	$(BIN)/pytest tests/deployment/test_backup.py tests/deployment/check_restore.py

install-check: $(DEV) ## Install a wheel and a git URL on the oldest and newest Python, and use each
	PATH="$$PATH:$(CURDIR)/$(BIN)" $(BIN)/pytest --capture=no tests/packaging/check_install.py

fuzz: $(DEV) ## Send generated input to the parsers and the HTTP API (SEED=N: other input)
	$(BIN)/pytest tests/fuzz/check_parsers.py tests/fuzz/check_http.py

live: $(DEV) ## Run the tests that use a live local model
	$(BIN)/pytest tests/live --live

recordings: $(RUNTIME) ## Record the examples' golden sets again, from their scripted models
	$(BIN)/python -m examples.record

screenshots: $(DEV) ## Retake the README's pictures of the console
	$(BIN)/python -m tests.console.screenshots

pin: | .venv/pyvenv.cfg ## Pin the dependencies in pyproject.toml
	$(COMPILE) pyproject.toml --output-file requirements.txt
	$(COMPILE) --group dev --constraint requirements.txt --output-file requirements-dev.txt

.DELETE_ON_ERROR:

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 14) or sys.exit("Python 3.14 or later is needed: set PYTHON.")'
ifeq ($(UV),$(BIN)/uv)
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
else
	$(PYTHON) -m venv --without-pip .venv
endif

$(RUNTIME): pyproject.toml requirements.txt | .venv/pyvenv.cfg
	@echo "Installing Checkrein into .venv"
	@$(INSTALL) --requirement requirements.txt --editable .
	@$(BIN)/python -m compileall -q shared services
	@touch $@

$(DEV): requirements-dev.txt $(RUNTIME)
	@echo "Installing the development tools into .venv"
	@$(INSTALL) --requirement requirements-dev.txt
	@touch $@
