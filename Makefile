PYTHON ?= $(shell python3.11 -c '' 2>/dev/null && echo python3.11 || echo python3)
JOBS ?= 2
BIN := .venv/bin
SOURCE := spec hw golden host rtl_gen sim verif cli

.PHONY: setup simulators nvcc fuzzer demo demo-capture test test-slow verify signoff test-install lint \
	bench bench-cycles bench-simulator bench-interpreter bench-analysis bench-gpu bench-silicon \
	bench-timed-model bench-latencies calibrate docs pin

setup: $(BIN)/gridloom

# pip is asked again whenever the dependencies change.
$(BIN)/gridloom: pyproject.toml requirements.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check \
		--constraint requirements.txt --editable '.[dev]'
	touch $@

simulators: setup
	$(BIN)/gridloom tools install --if-missing

# NVIDIA's wheels, unless the machine has an nvcc.
nvcc: setup
	$(BIN)/python -c 'from gridloom.host.cuda import find_nvcc; exit(not find_nvcc())' || \
		$(BIN)/python -m pip install --quiet --disable-pip-version-check \
		--constraint requirements.txt --editable '.[cuda]'

fuzzer: setup
	$(BIN)/python -c 'import atheris' 2>/dev/null || \
		$(BIN)/python -m pip install --quiet --disable-pip-version-check \
		--constraint requirements.txt --editable '.[fuzz]'

demo: setup
	$(BIN)/gridloom run examples/cholesky.csv --out out/demo
	$(BIN)/gridloom run examples/demo.capture --sm rtl --out out/demo-gpu

# The capture is committed, so that the demo needs no nvcc.
DEMO := examples/cuda/stencil.cu -- 48 6
demo-capture: nvcc
	$(BIN)/gridloom capture --out examples/demo.capture $(DEMO)

test: simulators nvcc
	$(BIN)/pytest --numprocesses $(JOBS) --dist worksteal

test-slow: simulators nvcc
	$(BIN)/pytest --numprocesses $(JOBS) --dist worksteal -m slow

# Every bench for longer, on three seeds, under both simulators.
VERIFY := $(foreach seed,2 3 4,verify-icarus-$(seed) verify-verilator-$(seed))
verify: simulators
	$(MAKE) --jobs $(JOBS) --keep-going --assume-old simulators $(VERIFY)
verify-%: simulators
	$(BIN)/gridloom verify --length 3 --out out/verify/$* \
		--simulator $(word 1,$(subst -, ,$*)) --seed $(word 2,$(subst -, ,$*))

# The evidence in docs/signoff.md. `make signoff-PART` runs one part.
SEED ?= 1
SIGNOFF = $(BIN)/python -m gridloom.verif.signoff --seed $(SEED) --jobs $(JOBS)
signoff: simulators nvcc fuzzer
	$(SIGNOFF)
signoff-%: simulators nvcc
	$(if $(filter fuzzing,$*),$(MAKE) fuzzer)
	$(SIGNOFF) $*

# A wheel, and a git install of the last commit, each in a new environment outside the checkout.
# Then each shipped study's quick size, from the wheel.
test-install: setup
	.ci/test-install

# mypy finds the package, whose folder may have any name, through a link called gridloom.
lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p .venv/typecheck && ln -sfn ../.. .venv/typecheck/gridloom
	$(BIN)/mypy $(addprefix --package gridloom.,$(SOURCE))
	$(BIN)/lint-imports --no-logo

bench: bench-cycles bench-simulator bench-interpreter bench-analysis bench-gpu bench-timed-model \
	bench-latencies bench-silicon

bench-cycles bench-simulator: simulators
bench-interpreter bench-analysis: nvcc
bench-gpu: simulators nvcc
bench-cycles bench-simulator bench-interpreter bench-analysis bench-gpu:
	$(BIN)/python examples/benchmarks/$(@:bench-%=%).py

bench-timed-model: simulators nvcc
	$(BIN)/python examples/benchmarks/timed_model.py

# SM=gpu measures a real GPU, and not our RTL.
SM ?= rtl
bench-latencies: nvcc $(if $(filter rtl,$(SM)),simulators)
	$(BIN)/python examples/benchmarks/latencies.py --sm $(SM)

# Prints the values that the preset `small` should have.
calibrate: simulators nvcc
	$(BIN)/python examples/benchmarks/calibration.py

# LIBERTY=FILE adds the ASIC figures, and SMS=16 keeps to the default machine.
bench-silicon: setup
	$(BIN)/python examples/benchmarks/silicon.py \
		$(if $(LIBERTY),--liberty '$(LIBERTY)') $(if $(SMS),--sms $(SMS))

# The generated tables, and the results of those parts of the sign-off that have been run.
docs: setup
	$(BIN)/python docs/tables.py
	$(SIGNOFF) --page docs/signoff.md

# Needs uv. Keeps the present pins where pyproject.toml allows them.
UV ?= uv
pin:
	$(UV) pip compile pyproject.toml --extra dev --extra cuda --extra gpu --extra fuzz --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.txt
