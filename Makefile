# make            build $(BUILD)/calltrail and $(BUILD)/libmcount.so, which run in place
# make install    honours PREFIX and DESTDIR, as uninstall does
# make deb dist   a Debian package and a source tarball, in $(BUILD)
# make deps       install the packages for all but test-slow; deps-slow installs those too
# make demo       trace a bundled example
# make test       unit and end-to-end tests; test-slow traces real programs
#                 and test-kernel the kernel's functions, under qemu
# make test-aarch64  cross-build, and test under qemu-user; test-aarch64-attach boots a kernel
# make picture    draw doc/tui.svg anew, from a recording of SQLite
# make fuzz       run each fuzzer for FUZZ_SECONDS; FUZZ="options" picks some
# make lint       every static check; format rewrites the C sources
# make bench      measure against the floor and uftrace; BENCH="calls startup" picks sections

BUILD ?= build
CONFIG ?= config.mk

INSTALL_GOALS := $(filter deps deps-slow,$(MAKECMDGOALS))
OTHER_GOALS := $(filter-out deps deps-slow,$(MAKECMDGOALS))

ifneq ($(INSTALL_GOALS),)

# Nothing can be configured until the packages are there, so the other goals get a second make.
.PHONY: $(MAKECMDGOALS) packages after-packages
$(INSTALL_GOALS): packages ; @:
$(OTHER_GOALS): after-packages ; @:
packages:
	tools/install-deps $(if $(filter deps-slow,$(INSTALL_GOALS)),--slow)
after-packages: packages
	@$(MAKE) --no-print-directory $(OTHER_GOALS)

else

.PHONY: always all install uninstall deb dist clean demo test test-unit test-e2e test-slow test-sanitized test-kernel \
	test-aarch64 test-aarch64-attach aarch64 \
	bench picture fuzz fuzz-run format lint lint-format lint-tidy lint-build lint-python lint-shell
.DELETE_ON_ERROR:
.SECONDARY:
MANUAL := $(BUILD)/man/calltrail.1
all: $(BUILD)/calltrail $(BUILD)/libmcount.so

ifneq ($(MAKECMDGOALS),clean)
include $(CONFIG)
endif
config.mk:
	./configure

# The manual comes from --help, so a cross build, whose tool cannot run here, has none.
all: $(if $(HOST),,$(MANUAL))

# Sources

find_sources = $(sort $(shell find $(wildcard $1) -name '*.[cS]'))
objects_in = $(patsubst %,$(BUILD)/$1/%.o,$(basename $2))

SHARED_SOURCES := $(wildcard wire/*.c arch/*.c arch/*/code/*.c arch/$(ARCH)/*.c)
TOOL_SOURCES := $(call find_sources,cmds trace binary utils) $(SHARED_SOURCES)
RUNTIME_SOURCES := $(wildcard libmcount/*.c arch/$(ARCH)/runtime/*.[cS])
UNIT_SOURCES := $(wildcard tests/unit/*.c tests/unit/$(ARCH)/*.c)

MAIN_OBJECT := $(BUILD)/tool/cmds/main.o
TOOL_OBJECTS := $(filter-out $(MAIN_OBJECT),$(call objects_in,tool,$(TOOL_SOURCES)))
RUNTIME_OBJECTS := $(call objects_in,runtime,$(RUNTIME_SOURCES))
RUNTIME_SHARED_OBJECTS := $(call objects_in,runtime,$(SHARED_SOURCES))
UNIT_OBJECTS := $(call objects_in,tool,$(UNIT_SOURCES))
UNIT_HELPERS := $(filter-out $(BUILD)/tool/tests/unit/test_%,$(UNIT_OBJECTS))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))

# Flags

PROJECT_FLAGS = -std=gnu11 -D_GNU_SOURCE -I. $(LIBRARY_INCLUDES) -Wall -Wextra \
	-DCALLTRAIL_CPU='"$(ARCH)"' $(if $(WERROR),-Werror)
TOOL_FLAGS = $(PROJECT_FLAGS) $(CPPFLAGS) $(CFLAGS)

# The runtime runs between two instructions of someone else's program: it may not touch vector
# registers, call libc unasked or bring a sanitizer along, whatever CFLAGS says.
RUNTIME_FLAGS = $(filter-out -fsanitize% -flto%,$(TOOL_FLAGS)) -fPIC -fvisibility=hidden \
	-ffreestanding -mgeneral-regs-only -fno-stack-protector -U_FORTIFY_SOURCE \
	$(RUNTIME_FLAGS_$(ARCH)) -fasynchronous-unwind-tables -ftls-model=initial-exec
RUNTIME_LINK_FLAGS = $(filter-out -fsanitize% -flto%,$(LDFLAGS)) -shared -nostartfiles \
	-Wl,--exclude-libs,ALL,--gc-sections,--version-script=libmcount/exports.map \
	-Wl,-e,runtime_mark,-z,initfirst,-z,now,-z,nodelete,-z,noexecstack $(RUNTIME_LINK_$(ARCH))
RUNTIME_FLAGS_x86_64 = -fcf-protection=full
RUNTIME_LINK_x86_64 = -Wl,-z,ibt,-z,shstk $(CAPSTONE)
RUNTIME_FLAGS_aarch64 = -mbranch-protection=standard -mno-outline-atomics
TOOL_LINK = $(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed -o $@ $(filter %.o,$^) $(filter %.a,$^) \
	$(CAPSTONE) $(LIBRARIES)

# Building; V=1 shows the commands

show = $(if $V,,@printf '  %-4s %s\n' $1 $(patsubst $(BUILD)/%,%,$@);) mkdir -p $(@D);

# This file changes only when the flags do, wherever they were set.
$(BUILD)/flags: export FLAGS = $(CC) $(TOOL_FLAGS) $(RUNTIME_FLAGS) $(RUNTIME_LINK_FLAGS) $(LDFLAGS)
$(BUILD)/flags: always
	@mkdir -p $(@D); echo "$$FLAGS" | cmp -s - $@ || echo "$$FLAGS" >$@

$(BUILD)/tool/%.o: %.c $(CONFIG) $(BUILD)/flags
	$(call show,CC) $(CC) $(TOOL_FLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/runtime/%.o: %.c $(CONFIG) $(BUILD)/flags
	$(call show,CC) $(CC) $(RUNTIME_FLAGS) $(NO_LIBC_IDIOMS) -MMD -MP -c -o $@ $<

$(BUILD)/runtime/%.o: %.S $(CONFIG) $(BUILD)/flags
	$(call show,AS) $(CC) $(RUNTIME_FLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/tool/cmds/export/html.o: cmds/export/page.html
$(BUILD)/tool/cmds/script/lua.o: cmds/script/driver.lua
$(BUILD)/tool/cmds/script/python.o: cmds/script/driver.py

# From an archive, the linker takes only what is used.
$(BUILD)/tool/tool.a: $(TOOL_OBJECTS)
$(BUILD)/tool/unit.a: $(UNIT_HELPERS)
$(BUILD)/runtime/shared.a: $(RUNTIME_SHARED_OBJECTS)
$(BUILD)/tool/tool.a $(BUILD)/tool/unit.a $(BUILD)/runtime/shared.a:
	$(call show,AR) rm -f $@; $(AR) qcs $@ $^

$(BUILD)/calltrail: $(MAIN_OBJECT) $(BUILD)/tool/tool.a
	$(call show,LINK) $(TOOL_LINK)

$(BUILD)/libmcount.so: $(RUNTIME_OBJECTS) $(BUILD)/runtime/shared.a libmcount/exports.map
	$(call show,LINK) $(CC) -o $@ $(filter-out %.map,$^) $(RUNTIME_LINK_FLAGS)

$(BUILD)/tests/unit/%: $(BUILD)/tool/tests/unit/%.o $(BUILD)/tool/unit.a $(BUILD)/tool/tool.a
	$(call show,LINK) $(TOOL_LINK) -lcmocka

# This one needs capstone's decoder for aarch64 too.
$(BUILD)/tests/unit/test_skim: CAPSTONE := $(lastword $(CAPSTONE))

# These run the runtime's capture programs.
$(BUILD)/tests/unit/test_capture $(BUILD)/tests/unit/test_arguments: \
	$(call objects_in,runtime,$(wildcard libmcount/capture*.c))

$(BUILD)/tests/unit/test_code_pages: $(BUILD)/runtime/libmcount/code_pages.o

-include $(patsubst %.o,%.d,$(MAIN_OBJECT) $(TOOL_OBJECTS) $(RUNTIME_OBJECTS) \
	$(RUNTIME_SHARED_OBJECTS) $(UNIT_OBJECTS))

$(MANUAL): $(BUILD)/calltrail package/make-manual package/help-to-man.awk $(wildcard doc/man/*)
	$(call show,MAN) package/make-manual $< $(@D)

clean:
	rm -rf $(BUILD)

# Installing

VERSION = $(shell sed -n 's/.*define CALLTRAIL_VERSION "\(.*\)"/\1/p' cmds/command.h)
TO = "$(DESTDIR)$(PREFIX)"

install: all
	install -D -m 755 $(BUILD)/calltrail $(TO)/bin/calltrail
	install -D -m 644 $(BUILD)/libmcount.so $(TO)/lib/calltrail/libmcount.so
	$(if $(HOST),,install -D -m 644 -t $(TO)/share/man/man1 $(BUILD)/man/*.1)
	install -D -m 644 -t $(TO)/share/doc/calltrail LICENSE $(wildcard README.md)
	install -D -m 644 -t $(TO)/share/doc/calltrail/doc doc/*.md doc/*.svg
	install -D -m 644 -t $(TO)/share/doc/calltrail/examples examples/*.c
	install -D -m 644 -t $(TO)/share/calltrail/scripts scripts/*.*
	install -D -m 644 package/completion.bash $(TO)/share/bash-completion/completions/calltrail
	install -D -m 644 package/completion.zsh $(TO)/share/zsh/site-functions/_calltrail

uninstall:
	rm -f $(TO)/bin/calltrail $(TO)/share/man/man1/calltrail.1 $(TO)/share/man/man1/calltrail-*.1 \
		$(TO)/share/bash-completion/completions/calltrail \
		$(TO)/share/zsh/site-functions/_calltrail
	rm -rf $(TO)/lib/calltrail $(TO)/share/calltrail $(TO)/share/doc/calltrail

deb: all
	rm -rf $(BUILD)/deb
	@$(MAKE) -s install PREFIX=/usr DESTDIR=$(abspath $(BUILD))/deb
	package/make-deb $(BUILD)/deb $(VERSION) $(BUILD)

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=calltrail-$(VERSION)/ -o $(BUILD)/calltrail-$(VERSION).tar.gz HEAD

# Running

$(BUILD)/examples/%: examples/%.c
	$(call show,CC) $(CC) -O1 -fno-inline -o $@ $<

demo: all $(BUILD)/examples/words
	$(BUILD)/calltrail --no-pager -P . $(BUILD)/examples/words

# The first python3 on PATH may be one that cannot see the distribution's packages.
PYTHON ?= $(firstword $(foreach python,python3 /usr/bin/python3,$(shell \
	$(python) -c 'import pytest, xdist' 2>/dev/null && echo $(python))) python3)
RUN_PYTHON = CALLTRAIL_BUILD=$(abspath $(BUILD)) $(PYTHON)
PYTEST_FLAGS ?= -n auto

test: test-unit test-e2e

test-unit: $(UNIT_TESTS)
	@status=0; for test in $(abspath $^); do $$test || status=1; done; exit $$status

test-e2e: all
	$(RUN_PYTHON) -m pytest $(PYTEST_FLAGS) -m 'not slow and not vm'

test-slow: all
	$(RUN_PYTHON) -m pytest $(PYTEST_FLAGS) -m slow

# What a command allocates for its whole life is never freed, so leaks are not looked for.
SANITIZED_TESTS = damage exports graph limits partial_recordings replay report uftrace_data

test-sanitized:
	@ASAN_OPTIONS=detect_leaks=0:abort_on_error=1 UBSAN_OPTIONS=abort_on_error=1 \
		$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitized \
		CFLAGS='-g1 -O1 -fsanitize=address,undefined -fno-sanitize-recover=all' \
		PYTEST_FLAGS='$(PYTEST_FLAGS) $(SANITIZED_TESTS:%=tests/e2e/test_%.py)' test

test-kernel: all
	tools/fetch-kernels $(BUILD)/kernels
	TEST_KERNELS=$(abspath $(BUILD))/kernels/boot $(RUN_PYTHON) -m pytest -m vm

# The suite again, for a build of its own with Debian's libraries and programs.
AARCH64 = $(abspath $(BUILD))/aarch64
AARCH64_PROGRAMS = bash coreutils dash grep
AARCH64_PACKAGES = libcapstone-dev libelf-dev libdw-dev libdebuginfod-dev libzstd-dev zlib1g-dev \
	liblzma-dev libiberty-dev libluajit-5.1-dev libncurses-dev libtraceevent-dev \
	libcmocka-dev libsqlite3-dev libstdc++6 libc++-dev libc++abi-dev libclang-rt-dev \
	libpython3-dev util-linux $(AARCH64_PROGRAMS)
AARCH64_GUEST_PACKAGES = linux-image-cloud-arm64 busybox-static libc-bin mount util-linux \
	python3-pytest g++ gdb lld nodejs rustc systemtap-sdt-dev tmux libtraceevent1 \
	libluajit-5.1-2 ncurses-base $(AARCH64_PROGRAMS)
AARCH64_TESTS ?= tests/aarch64 tests/hazards tests/e2e tests/tui
AARCH64_CHOICE ?= not (test_hazard and (-clang] or -Os]))
AARCH64_UNITS = $(patsubst $(BUILD)/%,$(AARCH64)/%,$(filter-out %/test_store_damage,$(UNIT_TESTS)))
AARCH64_MAKE = $(MAKE) --no-print-directory BUILD=$(AARCH64) CONFIG=$(AARCH64)/config.mk
IN_AARCH64 = tools/in-aarch64 $(AARCH64)/root

# Each of these lists what has been unpacked beside it.
$(AARCH64)/packages: WANTED = --with-qemu $(AARCH64_PACKAGES)
$(AARCH64)/guest/packages: WANTED = $(AARCH64_GUEST_PACKAGES)
$(AARCH64)/packages $(AARCH64)/guest/packages: always
	@echo $(WANTED) | cmp -s - $@ || { tools/make-sysroot $(@D) $(WANTED) && echo $(WANTED) >$@; }

$(AARCH64)/config.mk: configure | $(AARCH64)/packages
	./configure --host=aarch64-linux-gnu --sysroot=$(@D)/root --config=$@ CC=aarch64-linux-gnu-gcc

aarch64: $(AARCH64)/config.mk
	@+$(AARCH64_MAKE) -s all $(AARCH64_UNITS)

test-aarch64: all aarch64
	$(IN_AARCH64) package/make-manual $(AARCH64)/calltrail $(AARCH64)/man
	$(IN_AARCH64) sh -c 'for test; do $$test || failed=1; done; exit $$failed' - $(AARCH64_UNITS)
	CALLTRAIL_BUILD=$(AARCH64) TEST_OTHER_BUILD=$(abspath $(BUILD)) $(IN_AARCH64) \
		$(PYTHON) -m pytest $(PYTEST_FLAGS) -m 'not slow and not vm' \
		-k '$(AARCH64_CHOICE)' $(AARCH64_TESTS)

test-aarch64-attach: aarch64 $(AARCH64)/guest/packages
	tools/boot-aarch64 $(AARCH64)/guest/root $(AARCH64) -v -m 'system and not slow' \
		-k '$(AARCH64_CHOICE)' $(AARCH64_TESTS)

bench: all
	PYTHONPATH=tests $(RUN_PYTHON) -m bench $(BENCH)

picture: all
	PYTHONPATH=tests $(RUN_PYTHON) tools/picture.py >$(BUILD)/tui.svg
	mv $(BUILD)/tui.svg doc/tui.svg

# Fuzzing: tests/fuzz/NAME.c, from the seeds in tests/fuzz/NAME/ and the words in NAME.dict

FUZZ ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_SECONDS ?= 30
FUZZ_FLAGS = -g -O1 -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all

fuzz:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(FUZZ_FLAGS)' fuzz-run

fuzz-run: $(FUZZ:%=fuzz-run-%)

$(BUILD)/tests/fuzz/%: $(BUILD)/tool/tests/fuzz/%.o $(BUILD)/tool/tool.a
	$(call show,LINK) $(TOOL_LINK) -fsanitize=fuzzer

# A target may change its directory, so every path is whole.
fuzz-run-%: $(BUILD)/tests/fuzz/% $(BUILD)/seed.so
	@mkdir -p $(BUILD)/corpus/$*; echo "fuzzing $*"
	@cd $(BUILD) && $(abspath $<) -max_total_time=$(FUZZ_SECONDS) -timeout=10 -verbosity=0 \
		-print_final_stats=1 -artifact_prefix=$(abspath $(BUILD))/$*- \
		$(addprefix -dict=,$(abspath $(wildcard tests/fuzz/$*.dict))) $(FUZZ_OPTIONS) \
		$(abspath $(BUILD)/corpus/$* $(wildcard tests/fuzz/$*/))

# The seeds that a compiler makes. They are kept small, since a fuzzer changes a few bytes at a time.
SEED_FLAGS = -shared -fPIC -Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16

$(BUILD)/seed.so: tests/fuzz/elf/seed.c tests/fuzz/elf/seed.cpp
	@mkdir -p $(BUILD)/corpus/elf $(BUILD)/corpus/frames
	@cd $(BUILD)/corpus && set -- $(abspath $^) && \
		gcc $(SEED_FLAGS) -g -O0 -nostartfiles -pg -o elf/plain $$1 && \
		gcc $(SEED_FLAGS) -g -O2 -nostartfiles -fno-plt -o elf/classes $$2 && \
		$(CC) $(SEED_FLAGS) -g -O2 -nostartfiles -o elf/classes-clang $$2 && \
		$(CC) $(SEED_FLAGS) -gdwarf-4 -O2 -o elf/optimised $$1 && \
		objcopy --strip-all elf/optimised elf/stripped && \
		objcopy -O binary -j .eh_frame elf/optimised frames/optimised && \
		objcopy -O binary -j .eh_frame elf/classes frames/classes
	@cp $(BUILD)/corpus/elf/optimised $@

-include $(wildcard $(BUILD)/tool/tests/fuzz/*.d)

# Checking

CODE_FOLDERS := $(wildcard arch binary cmds examples libmcount tests trace utils wire)
FORMATTED = $(shell find $(CODE_FOLDERS) -name '*.[ch]' -o -name '*.cpp')
# clang cannot parse the nested function of static_chain.c.
TIDIED = $(patsubst %,$(BUILD)/tidy/%.ok,$(filter-out %.h %/static_chain.c,$(FORMATTED)))

lint: lint-format lint-build lint-python lint-shell lint-tidy

format:
	@clang-format -i $(FORMATTED)

lint-format:
	@clang-format --dry-run --Werror $(FORMATTED)

lint-build:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/strict WERROR=1 all \
		$(patsubst $(BUILD)/%,$(BUILD)/strict/%,$(UNIT_TESTS))
	@$(PYTHON) tools/check_structure.py $(patsubst $(BUILD)/%,$(BUILD)/strict/%, \
		$(MAIN_OBJECT) $(TOOL_OBJECTS) $(RUNTIME_OBJECTS) $(RUNTIME_SHARED_OBJECTS))

lint-python:
	flake8 cmds scripts tests tools
	mypy --cache-dir=$(BUILD)/mypy --strict tools tests/support tests/bench

lint-shell:
	shellcheck configure .ci/run tools/*-aarch64 tools/fetch-kernels tools/install-deps \
		tools/make-sysroot tests/*/*.sh package/make-* package/*.bash

lint-tidy: $(TIDIED)

TIDY_FLAGS = $(if $(filter %.cpp,$<),-std=c++20 -I.,$(PROJECT_FLAGS)) -Itests/hazards/cases \
	$(if $(findstring /aarch64/,$<)$(shell grep -l '^// cpu: aarch64' $<),--target=aarch64-linux-gnu)

$(BUILD)/tidy/%.ok: % .clang-tidy
	$(call show,TIDY) clang $(TIDY_FLAGS) -MM -MP -MT $@ -MF $@.d $<
	@clang-tidy --quiet $< -- $(TIDY_FLAGS) -fno-caret-diagnostics && touch $@

-include $(wildcard $(TIDIED:=.d))

endif
