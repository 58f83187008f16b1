LOCAL_UV := .uv/bin/uv
UV := $(if $(shell uv --version 2>/dev/null),uv,$(LOCAL_UV))
UV_TARGET := $(filter $(LOCAL_UV),$(UV))
BIN := .venv/bin
CREATED := .venv/created
INSTALLED := .venv/installed
COMPILED := .venv/compiled

# As pip does, trust the system's certificates too: a company's proxy may need them.
export UV_TLS_CA_STORE ?= system,bundled

.PHONY: demo test test-manual test-wheel lint benchmark digests install constraints

demo: $(COMPILED)
	$(BIN)/zorbi run examples/warehouse/shift.toml --actors 2 --out runs/demo --overwrite

test:
	$(MAKE) --jobs 2 lint install
	$(BIN)/pytest --numprocesses 2 --dist worksteal

test-manual: $(INSTALLED)
	$(BIN)/pytest -m slow --numprocesses 2

test-wheel: $(CREATED)
	tests/install.sh wheel

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

digests: $(INSTALLED)
	$(BIN)/python tests/test_digests.py

benchmark: $(INSTALLED)
	$(BIN)/python -m benchmarks $(ARGS)

install: $(COMPILED)

constraints: $(CREATED) | $(UV_TARGET)
	$(UV) pip compile pyproject.toml --all-extras --upgrade --quiet --no-annotate \
		--custom-compile-command 'make constraints' --output-file constraints.txt

# pip runs in /, as in the checkout pyenv would demand the Python that uv has yet to install.
$(LOCAL_UV):
	(cd / && python3 -m pip install --quiet --upgrade --target "$(CURDIR)/.uv" uv) || \
		curl --fail --location --silent --show-error https://astral.sh/uv/install.sh | \
		UV_UNMANAGED_INSTALL=$(@D) sh
	$@ --version

# uv finds the Python that .python-version names, or downloads it.
$(CREATED): .python-version | $(UV_TARGET)
	$(UV) venv --quiet --clear --seed --python $$(cat $<) .venv
	touch $@

$(INSTALLED): $(CREATED) pyproject.toml constraints.txt | $(UV_TARGET)
	$(UV) pip install --quiet --python .venv --compile-bytecode --constraints constraints.txt \
		--editable '.[dev,rl]'
	touch $@

$(COMPILED): $(INSTALLED)
	@echo "Compiling kernels, once"
	$(BIN)/python -m compileall -q zorbi coordinator regions worlds
	$(BIN)/python -c "import zorbi; zorbi.run('open:9x9', robots=2, demand={'rate': 1, 'orders': 2})"
	touch $@
