# `make unit` and `make e2e` run the two suites; `make lint` checks every source file.
PYTHON   ?= /usr/bin/python3
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
UNIT_SRC := $(wildcard tests/unit/*.c)

.PHONY: test tools unit e2e lint lint-scripts format
test: unit e2e

unit: $(BUILD)/unit-tests
	$<

# Small programs that let an end-to-end test reach symres/ or reports/ directly.
TOOLS := $(patsubst tests/tools/%.c,$(BUILD)/tools/%,$(wildcard tests/tools/*.c))

$(BUILD)/tools/%: $(BUILD)/obj/tests/tools/%.o $(LIBRARY_SRC:%.c=$(BUILD)/obj/%.o)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -Wl,--as-needed -o $@ $^ $(LIBS)

$(BUILD)/fuzz/%: $(BUILD)/fuzzed/tests/fuzz/%.o $(BUILD)/fuzzed/library.a
	@mkdir -p $(@D)
	$(CLANG) $(SANITIZE) -fsanitize=fuzzer -o $@ $^ $(LIBS)

$(BUILD)/fuzzed/library.a: $(patsubst %.c,$(BUILD)/fuzzed/%.o,$(LIBRARY_SRC) $(wildcard tests/unit/fake_*.c))
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/fuzzed/%.o: %.c | $(PROTO_C)
	@mkdir -p $(@D)
	$(CLANG) $(COMPILE) $(SANITIZE) -fsanitize=fuzzer-no-link -MD -MP -c -o $@ $<

tools: $(TOOLS)

e2e: all tools
	$(PYTHON) -m pytest $(PYTEST_FLAGS)

$(BUILD)/unit-tests: $(patsubst %.c,$(BUILD)/sanitized/%.o,$(UNIT_SRC) $(LIBRARY_SRC))
	$(CC) $(SANITIZE) -o $@ $^ $(LIBS) $(shell pkg-config --libs check)

$(BUILD)/sanitized/%.o: %.c | compiler $(PROTO_C)
	@mkdir -p $(@D)
	$(CC) $(GCC_COMPILE) $(SANITIZE) -MD -MP -c -o $@ $<

C_FILES := $(call find,bpf loader reports symres tests,*.[ch])

lint: $(C_FILES:%=$(BUILD)/lint/%.ok) lint-scripts

lint-scripts:
	$(PYTHON) -m flake8 tests scripts

format:
	clang-format-22 -i $(C_FILES)

$(BUILD)/lint/%.ok: % .clang-format .clang-tidy | $(PROTO_C) $(SKELETON)
	@mkdir -p $(@D)
	clang-format-22 --dry-run --Werror $<
	$(if $(filter %.c,$<),@clang-tidy-22 --quiet $< -- \
	    $(if $(filter %.bpf.c,$<),$(BPF_COMPILE),$(COMPILE)) > $@.log 2>&1 || { cat $@.log; false; })
	@touch $@
