# The long checks of docs/safety.md, and lint for this folder.
FUZZ_SECONDS ?= 60
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
SOAK_CYCLES  ?= 1000

.PHONY: fuzz fuzzers soak lint-programs
fuzz fuzzers: $(FUZZ_TARGETS:%=$(BUILD)/fuzz/%)
fuzz:
	scripts/fuzz $(FUZZ_SECONDS) $^

soak: all
	MPROF_SOAK_CYCLES=$(SOAK_CYCLES) $(PYTHON) -m pytest -q -s tests/e2e/test_soak.py $(PYTEST_FLAGS)

# Programs without an extension are known by their first line.
run_by = $(shell find .ci scripts tests/fuzz -type f -perm -u+x \
             -exec awk 'FNR == 1 && /^..\/.*$(1)/ { print FILENAME }' {} +)

lint: lint-programs
lint-programs:
	shellcheck $(call run_by,sh)
	$(PYTHON) -m flake8 $(call run_by,python)
	$(PYTHON) -m mypy --strict --cache-dir=$(BUILD)/mypy $(filter scripts/%,$(call run_by,python))
