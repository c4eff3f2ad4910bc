# Every target sets up what it needs in .venv, and does so again when pyproject.toml changes.

PYTHON ?= python3
VENV := .venv
BIN := "$(CURDIR)"/$(VENV)/bin

.PHONY: demo gpt2 gpt2-train gpt2-compare test full differential pairs passes mutants ghc haskell derivatives cliffs bench gpu lint hazards fuzz

demo: $(VENV)/.has-arrlang
	$(BIN)/python examples/demo.py

# These download a model of 350 MB. For a text of your own: make gpt2 GPT2="'Once upon' --tokens 80"
gpt2: $(VENV)/.has-gpt2
	$(BIN)/python examples/gpt2/generate.py $(GPT2)

gpt2-train: $(VENV)/.has-gpt2
	$(BIN)/python examples/gpt2/train.py $(GPT2)

gpt2-compare: $(VENV)/.has-gpt2-compare
	$(BIN)/python examples/gpt2/compare.py

test: $(VENV)/.has-test
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

# The same, with every type, method and way of running. It is far slower, and needs 7 GB.
full: $(VENV)/.has-test
	ARR_TEST_FULL=1 $(BIN)/pytest -q

# Generated programs through every executor: see docs/testing.md.
COUNT ?= 1000
SEED ?= 0
differential: $(VENV)/.has-test
	cd tests && $(BIN)/python -m differential.campaign --count $(COUNT) --seed $(SEED) $(OPTIONS)

# Every pair of a producer and a consumer in the standard library.
pairs: $(VENV)/.has-test
	cd tests && $(BIN)/python -m differential.campaign --pairs $(OPTIONS)

passes: $(VENV)/.has-test
	cd tests && $(BIN)/python -m differential.passes $(COUNT)

mutants: $(VENV)/.has-test
	cd tests && $(BIN)/python -m differential.mutants $(OPTIONS)

ghc: $(VENV)/.has-test
	cd tests && $(BIN)/python -m differential.ghc --count $(COUNT) --seed $(SEED) $(OPTIONS)

# Whole programs with sum types, classes, Integer and Char, against GHC: see docs/testing.md.
haskell: $(VENV)/.has-test
	cd tests && $(BIN)/python -m haskell.campaign --count $(COUNT) --seed $(SEED) $(OPTIONS)

# The derivatives of generated programs: see docs/testing.md.
derivatives: $(VENV)/.has-test
	cd tests && $(BIN)/python -m derivatives.campaign --count $(COUNT) --seed $(SEED) $(OPTIONS)

# Generated programs, timed against variants that should be no faster: see docs/testing.md.
cliffs: $(VENV)/.has-test
	cd tests && $(BIN)/python -m cliffs.campaign --count $(COUNT) --seed $(SEED) $(OPTIONS)

# The hazards again, with every type, 2,048 compiles and real arrays of 2^31 elements: 7 GB.
hazards: $(VENV)/.has-test
	ARR_TEST_FULL=1 $(BIN)/pytest -q tests/hazards

# How many damaged programs to compile, and the first one's seed: make fuzz FUZZ="1 4711"
FUZZ ?= 50000
fuzz: $(VENV)/.has-test
	cd tests && $(BIN)/python -m fuzz.fuzz $(FUZZ)

# For a part, or a chart: make bench BENCH="softmax latency --chart ratios.svg"
# Futhark races too if `futhark` is on the PATH.
bench: $(VENV)/.has-bench
	$(BIN)/python benchmarks/run.py $(BENCH)

# On a machine with an NVIDIA card: the GPU's tests, and then its benchmark.
gpu: $(VENV)/.has-test $(VENV)/.has-card
	ARR_TEST_FULL=1 $(BIN)/pytest -q tests/gpu --card
	$(BIN)/python benchmarks/gpu.py

# mypy names a package after its folder, so it is shown the checkout as `arrlang`.
lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@view=$$(mktemp -d) && trap 'rm -r "$$view"' EXIT && ln -s "$(CURDIR)" "$$view/arrlang" && \
	cd "$$view" && $(BIN)/mypy --strict --config-file arrlang/pyproject.toml \
		--cache-dir "$(CURDIR)/.mypy_cache" -p arrlang

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-arrlang: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.has-%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@ $(VENV)/.has-arrlang
