# The viewer goes into the binary with #embed. Building it needs no Node; linting it does.
VIEWER      := reports/html/viewer
VIEWER_GEN  := $(BUILD)/gen/reports/html
VIEWER_JS   := $(filter-out %/main.js,$(sort $(wildcard $(VIEWER)/*.js))) $(VIEWER)/main.js
VIEWER_LINT := $(BUILD)/viewer-lint

$(foreach kind,obj sanitized fuzzed,$(BUILD)/$(kind)/reports/html/page.o) \
$(BUILD)/lint/reports/html/page.c.ok: $(VIEWER_GEN)/page.css $(VIEWER_GEN)/page.js

$(VIEWER_GEN)/page.css: $(patsubst %,$(VIEWER)/style/%.css,theme layout charts tables)
	@mkdir -p $(@D)
	cat $^ > $@

# The modules become one by losing their imports. So no two may declare the same name, and only
# main.js, which comes last, may use another module while it loads.
$(VIEWER_GEN)/page.js: $(VIEWER_JS)
	@mkdir -p $(@D)
	sed -e '/^import .*;$$/d' -e '/^import {$$/,/;$$/d' $^ > $@

.PHONY: lint-viewer
lint: lint-viewer

lint-viewer: export PATH := $(abspath $(VIEWER_LINT))/node_modules/.bin:$(PATH)
lint-viewer: export NODE_PATH := $(abspath $(VIEWER_LINT))/node_modules
lint-viewer: $(VIEWER_LINT)/installed
	prettier --log-level warn --config reports/html/lint/package.json --check reports/html/lint $(VIEWER)
	eslint --max-warnings 0 --config reports/html/lint/eslint.config.cjs $(VIEWER)
	tsc --project reports/html/lint/tsconfig.json

$(VIEWER_LINT)/installed: reports/html/lint/package.json reports/html/lint/package-lock.json
	@mkdir -p $(@D)
	cp $^ $(@D)
	cd $(@D) && npm ci --silent --ignore-scripts --no-audit --no-fund
	@touch $@
