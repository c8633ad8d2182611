PYTHON ?= $(or $(shell command -v python$(file < .python-version)),python3)
BIN := .venv/bin
READY := .venv/ready

# DDS multicasts by default. Whatever these targets start stays on this machine.
export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST
export FASTRTPS_DEFAULT_PROFILES_FILE := $(CURDIR)/config/fastdds_loopback.xml

.PHONY: setup demo test lint evaluate bench engine-check soak grasp-sim train-smoke 3dmit-smoke

setup: $(READY)

$(READY): .python-version pyproject.toml constraints.txt setup.py CMakeLists.txt $(wildcard msg/* action/* launch/*.py config/*)
	scripts/install-system-packages
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --compile-bytecode --python $(BIN)/python --constraint constraints.txt --editable '.[ros,training,view,sim,onnxruntime,tensorrt-rtx,4bit,dev]'
	touch $@

demo: $(READY)
	$(BIN)/par3d-demo --start-node --picture out/demo.png

test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile $(OPTIONS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

train-smoke: $(READY)
	$(BIN)/python test/train_smoke.py

3dmit-smoke: $(READY)
	$(BIN)/python test/three_dmit_smoke.py $(OPTIONS)

evaluate: $(READY)
	$(BIN)/par3d-train evaluate $(if $(PROPS),--props $(PROPS)) $(if $(DATASET),--dataset $(DATASET))

bench: $(READY)
	PYTHONPATH=benchmarks $(BIN)/python -m latency.run $(if $(CLOUD),--cloud $(CLOUD)) $(OPTIONS)

engine-check: $(READY)
	$(BIN)/python benchmarks/engine_check.py

soak: $(READY)
	$(BIN)/python benchmarks/soak.py $(MINUTES)

grasp-sim: $(READY)
	PYTHONPATH=benchmarks $(BIN)/python -m grasp_sim.run $(if $(MESHES),--meshes $(MESHES)) $(OPTIONS)
