PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint constraints.txt --find-links .venv/wheels
# Scripts of benchmarks/, each with any arguments after colons.
BENCHMARKS ?= curves accuracy baselines mfsae_epoch fencf_epoch predict recommend serve workers:bayes workers:mfsae search \
	prepare:duckdb prepare:spark linking linking_scale scale scale:netflix scale:start gpu

.PHONY: install demo lint test test-cluster test-cluster-ray test-cluster-rest test-install benchmarks

install: .venv/.all

demo: .venv/.core
	$(BIN)/ratecast sample --ratings 100000 --out runs/sample
	$(BIN)/ratecast run conf/local.yaml
	$(BIN)/ratecast recommend runs/local/model --user 1

lint: .venv/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	.ci/offline $(BIN)/pytest -m "not cluster" --numprocesses 2 --dist loadfile

# Two halves at once, each in a network of its own: both spend much of their time waiting for servers.
test-cluster: .venv/.all
	$(MAKE) --jobs 2 --keep-going --output-sync test-cluster-ray test-cluster-rest

test-cluster-ray:
	.ci/offline $(BIN)/pytest -m cluster tests/ray

test-cluster-rest:
	.ci/offline $(BIN)/pytest -m cluster --ignore tests/ray

test-install: .venv/.all
	$(BIN)/python tests/install.py

benchmarks: .venv/.all
	$(PIP) --editable ".[benchmarks]"
	for name in $(BENCHMARKS); do .ci/offline $(BIN)/python benchmarks/$$(echo $$name: | sed 's/:/.py /; s/:/ /g') || exit; done

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/wheels/.built: ratecast/build_gensim.py | $(BIN)/pip
	$(BIN)/python -P $< $(@D)
	touch $@

.venv/.core: pyproject.toml constraints.txt .venv/wheels/.built
	$(PIP) --editable ".[lsi]"
	touch $@

.venv/.all: pyproject.toml constraints.txt .venv/wheels/.built
	$(PIP) --editable ".[lsi,ray,spark,serve,dev]"
	touch $@ .venv/.core
