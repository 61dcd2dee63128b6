# `make install` (PREFIX, DESTDIR), `make uninstall`, `make deb` and `make dist`.
PREFIX ?= /usr/local

PACKAGING := scripts/packaging
GENERATED := $(addprefix $(BUILD)/share/,man bash zsh)
DEB       := $(BUILD)/mprof-bpf_$(VERSION)_amd64.deb
DIST      := mprof-bpf-$(VERSION)-x86_64
GLIBC     := -lm -ldl -lpthread -pthread
ARCHIVES   = $(filter-out $(GLIBC),$(shell pkg-config --static --libs-only-l $(PACKAGES))) -liberty

# What is installed, as SOURCE:DESTINATION under the prefix.
DOCUMENTS := $(wildcard LICENSE *.md docs/*.md docs/images/* examples/*)
DATA      := $(BUILD)/share/man:share/man/man1/mprof-bpf.1 \
             $(BUILD)/share/bash:share/bash-completion/completions/mprof-bpf \
             $(BUILD)/share/zsh:share/zsh/site-functions/_mprof-bpf \
             reports/profile.xsd:share/mprof-bpf/profile.xsd \
             $(foreach file,$(DOCUMENTS),$(file):share/doc/mprof-bpf/$(file))

.PHONY: install uninstall deb dist
install: $(BUILD)/mprof-bpf $(GENERATED)
	install -D $< "$(DESTDIR)$(PREFIX)/bin/mprof-bpf"
	@for pair in $(DATA); do \
	    install -D -m 644 "$${pair%:*}" "$(DESTDIR)$(PREFIX)/$${pair#*:}" || exit; done

uninstall:
	$(RM) "$(DESTDIR)$(PREFIX)/bin/mprof-bpf"
	@for pair in $(DATA); do $(RM) "$(DESTDIR)$(PREFIX)/$${pair#*:}"; done

$(GENERATED): $(BUILD)/share/%: $(BUILD)/mprof-bpf $(wildcard $(PACKAGING)/*)
	@mkdir -p $(@D)
	$(PACKAGING)/generate $< $* > $@

deb: all
	$(RM) -r $(BUILD)/deb
	$(MAKE) install DESTDIR=$(BUILD)/deb PREFIX=/usr
	$(PACKAGING)/deb $(BUILD)/deb $(DEB) $(VERSION)

# The LGPL lets a user link the program anew, so the archive carries it as an object file too.
dist: $(OBJECTS) $(GENERATED)
	$(RM) -r $(BUILD)/$(DIST)
	mkdir -p $(BUILD)/$(DIST)/relink
	$(LD) -r -S -o $(BUILD)/$(DIST)/relink/mprof-bpf.o $(OBJECTS)
	$(CC) $(LDFLAGS) -s -o $(BUILD)/$(DIST)/mprof-bpf $(BUILD)/$(DIST)/relink/mprof-bpf.o \
	    -Wl,--gc-sections,-Bstatic,--start-group $(ARCHIVES) -Wl,--end-group,-Bdynamic -lm
	cp LICENSE $(BUILD)/$(DIST)/
	cp $(BUILD)/share/man $(BUILD)/$(DIST)/mprof-bpf.1
	$(PACKAGING)/licences $(BUILD)/$(DIST)/licences $(ARCHIVES)
	tar -C $(BUILD) --owner=0 --group=0 --sort=name -czf $(BUILD)/$(DIST).tar.gz $(DIST)
