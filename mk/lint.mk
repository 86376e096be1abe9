# The static checks.

.PHONY: format lint lint-format lint-tidy lint-build lint-python lint-shell lint-page

CODE_FOLDERS := $(wildcard analysis arch binary cmds examples libmcount patch recorder tests trace \
	utils views wire)
FORMATTED = $(shell find $(CODE_FOLDERS) -name '*.[ch]' -o -name '*.cpp')
# clang cannot parse the nested function of static_chain.c.
TIDIED = $(patsubst %,$(BUILD)/tidy/%.ok,$(filter-out %.h %/static_chain.c,$(FORMATTED)))

lint: lint-format lint-build lint-python lint-shell lint-page lint-tidy

format:
	@clang-format -i $(FORMATTED)

lint-format:
	@clang-format --dry-run --Werror $(FORMATTED)

# With WERROR=1 the ordinary build is the strict one, and nothing is compiled twice.
ifdef WERROR
lint-build: all $(UNIT_TESTS)
	@$(PYTHON) tools/check_structure.py $(MAIN_OBJECT) $(TOOL_OBJECTS) $(RUNTIME_OBJECTS) \
		$(RUNTIME_SHARED_OBJECTS)
else
lint-build:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/strict WERROR=1 lint-build
endif

lint-python:
	flake8 views scripts tests tools
	mypy --cache-dir=$(BUILD)/mypy --strict tools tests/support tests/bench

lint-shell:
	shellcheck configure .ci/run tools/*-aarch64 tools/fetch-kernels tools/install-deps \
		tools/in-system tools/make-* tests/*/*.sh package/make-* package/*.bash

# Debian's eslint looks for its modules where only Debian's own node does.
lint-page:
	NODE_PATH=/usr/share/nodejs eslint --format=unix views/export/html/page.js

lint-tidy: $(TIDIED)

TIDY_FLAGS = $(if $(filter %.cpp,$<),-std=c++20 -I.,$(filter-out -Werror,$(PROJECT_FLAGS))) \
	-Itests/hazards/cases \
	$(if $(findstring /aarch64/,$<)$(shell grep -l '^// cpu: aarch64' $<),--target=aarch64-linux-gnu)

$(BUILD)/tidy/%.ok: % .clang-tidy
	$(call show,TIDY) clang $(TIDY_FLAGS) -MM -MP -MT $@ -MF $@.d $<
	@clang-tidy --quiet $< -- $(TIDY_FLAGS) -fno-caret-diagnostics && touch $@

-include $(wildcard $(TIDIED:=.d))
