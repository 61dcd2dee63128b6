# `make` builds build/mprof-bpf. Sources are found by folder, so a new file needs no line here.
VERSION := 0.1.2
BUILD   ?= build
CLANG   ?= clang-22
BPFTOOL ?= $(shell PATH="$$PATH:/usr/sbin" command -v bpftool)
CFLAGS  ?= -O2 -g

PACKAGES := glib-2.0 libbpf libdw libelf capstone libprotobuf-c libzstd zlib jansson ncursesw
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wmissing-prototypes
COMPILE  := -std=gnu23 -D_GNU_SOURCE -DMPROF_VERSION='"$(VERSION)"' -I. \
            -isystem $(BUILD)/gen --embed-dir=$(BUILD)/gen \
            $(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I $(PACKAGES))) $(WARNINGS)
# Structs are hashed, compared and given to the kernel as bytes, padding included.
GCC_COMPILE := $(COMPILE) -fzero-init-padding-bits=all
LIBS     := $(shell pkg-config --libs $(PACKAGES)) -liberty -lm
BPF_COMPILE := -std=gnu23 -target bpf -mcpu=v3 -O2 -g -D__TARGET_ARCH_x86 -D__x86_64__ -I. \
               -idirafter /usr/include/$(shell $(CC) -print-multiarch) -Wall -Wextra -Werror \
               -Wno-unused-parameter

find = $(sort $(shell find $(1) -name '$(2)'))
PROTOS      := $(call find,reports,*.proto)
PROTO_C     := $(PROTOS:%.proto=$(BUILD)/gen/%.pb-c.c)
LIBRARY_SRC := $(call find,symres reports,*.c) $(PROTO_C)
LOADER_SRC  := $(call find,loader,*.c)
BPF_SRC     := $(wildcard bpf/*.bpf.c)
SKELETON    := $(if $(BPF_SRC),$(BUILD)/gen/mprof.skel.h)
OBJECTS     := $(patsubst %.c,$(BUILD)/obj/%.o,$(LOADER_SRC) $(LIBRARY_SRC))

.PHONY: all clean compiler
.DELETE_ON_ERROR:
.SECONDARY:
all: $(BUILD)/mprof-bpf

$(BUILD)/mprof-bpf: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed -o $@ $^ $(LIBS)

$(BUILD)/obj/%.o: %.c | compiler $(PROTO_C)
	@mkdir -p $(@D)
	$(CC) $(GCC_COMPILE) $(CPPFLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

$(LOADER_SRC:%.c=$(BUILD)/obj/%.o): | $(SKELETON)

$(BUILD)/gen/%.pb-c.c: %.proto
	@mkdir -p $(@D)
	protoc-c --c_out=$(BUILD)/gen $<

$(BUILD)/%.bpf.o: %.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_COMPILE) -MMD -MP -c -o $@ $<

$(BUILD)/gen/mprof.skel.h: $(BPF_SRC:%.c=$(BUILD)/%.o)
	@mkdir -p $(@D)
	$(BPFTOOL) gen object $(BUILD)/mprof.bpf.o $^
	$(BPFTOOL) gen skeleton $(BUILD)/mprof.bpf.o name mprof_bpf > $@

compiler:
	@echo 'static_assert(__GNUC__ >= 16);' | $(CC) -std=gnu23 -fsyntax-only -xc - 2>/dev/null || \
	    { echo "mprof-bpf needs GCC 16 or later, which '$(CC)' is not. Name one with CC=" >&2; false; }

clean:
	rm -rf $(BUILD)

# Each folder's own targets: embedded assets, tests, lint, benchmarks, packaging.
include $(call find,reports scripts tests,*.mk)
-include $(shell find $(BUILD) -name vm -prune -o -type f -name '*.d' -print 2>/dev/null)
