# `make bench` measures every figure of docs/performance.md. BENCH_FLAGS=--help lists its parts.
.PHONY: bench
bench: all $(BUILD)/tools/large_recording
	PYTHONPATH=tests/e2e $(PYTHON) tests/bench/run.py $(BENCH_FLAGS)
