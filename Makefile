# make            build $(BUILD)/calltrail and $(BUILD)/libmcount.so, which run in place
# make deps GOAL  first install the packages that GOAL needs; deps-slow installs those of every goal
# make install    honours PREFIX and DESTDIR, as uninstall does
# make deb dist   a Debian package and a source tarball, in $(BUILD)
# make bundle     a tarball that runs on glibc 2.31 or later with nothing installed
# make demo       trace a bundled example
# make test       unit and end-to-end tests; test-all runs every suite in doc/testing.md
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
	tools/install-deps $(if $(filter deps-slow,$(INSTALL_GOALS)),--every-goal) $(or $(OTHER_GOALS),all)
after-packages: packages
	@$(MAKE) --no-print-directory $(OTHER_GOALS)

else

.PHONY: always all install uninstall deb dist clean demo
.DELETE_ON_ERROR:
.SECONDARY:
MANUAL := $(BUILD)/man/calltrail.1
all: $(BUILD)/calltrail $(BUILD)/libmcount.so $(BUILD)/scripts

# `-S locks.lua` finds the scripts beside the tool.
$(BUILD)/scripts:
	@mkdir -p $(@D) && ln -sfn $(abspath scripts) $@

# These need nothing of this system but apt.
ifneq ($(filter-out clean bundle,$(or $(MAKECMDGOALS),all)),)
include $(CONFIG)
endif
config.mk:
	./configure

# The manual comes from --help, so a cross build, whose tool cannot run here, has none.
all: $(if $(HOST),,$(MANUAL))

# Sources

find_sources = $(sort $(shell find $(wildcard $1) -name '*.[cS]'))
objects_in = $(patsubst %,$(BUILD)/$1/%.o,$(basename $2))

SHARED_SOURCES := $(wildcard wire/*.c arch/*.c arch/*/code/*.c arch/$(ARCH)/*.[cS])
TOOL_SOURCES := $(call find_sources,cmds views analysis recorder patch trace binary utils) \
	$(SHARED_SOURCES)
RUNTIME_SOURCES := $(call find_sources,libmcount arch/$(ARCH)/runtime)
UNIT_SOURCES := $(wildcard tests/unit/*/*.c tests/unit/support/$(ARCH)/*.c)

MAIN_OBJECT := $(BUILD)/tool/cmds/main.o
TOOL_OBJECTS := $(filter-out $(MAIN_OBJECT),$(call objects_in,tool,$(TOOL_SOURCES)))
RUNTIME_OBJECTS := $(call objects_in,runtime,$(RUNTIME_SOURCES))
RUNTIME_SHARED_OBJECTS := $(call objects_in,runtime,$(SHARED_SOURCES))
UNIT_OBJECTS := $(call objects_in,tool,$(UNIT_SOURCES))
UNIT_HELPERS := $(filter $(BUILD)/tool/tests/unit/support/%,$(UNIT_OBJECTS))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*/test_*.c))

# Flags

PROJECT_FLAGS = -std=gnu11 -D_GNU_SOURCE -I. $(LIBRARY_INCLUDES) $(LIBRARY_FEATURES) -Wall -Wextra \
	-DCALLTRAIL_CPU='"$(ARCH)"' $(if $(WERROR),-Werror)
TOOL_FLAGS = $(PROJECT_FLAGS) $(CPPFLAGS) $(CFLAGS)

# $(call accepted,COMMAND,CHOICES): the first choice, with + for a space, that the command takes.
accepted = $(shell for choice in $2; do flags=$$(echo $$choice | tr + ' '); \
	echo 'int probe;' | $1 $$flags -xc - -o /dev/null 2>/dev/null && echo $$flags && break; done)

# The runtime runs between two instructions of someone else's program: it may not touch vector
# registers, call libc unasked or bring a sanitizer along, whatever CFLAGS says. glibc's inline
# atof() would need them.
NO_LIBC_IDIOMS := $(call accepted,$(CC) -Werror -S,-fno-tree-loop-distribute-patterns)
RUNTIME_FLAGS = $(filter-out -fsanitize% -flto%,$(TOOL_FLAGS)) -fPIC -fplt -fvisibility=hidden \
	-ffreestanding -mgeneral-regs-only -fno-stack-protector -U_FORTIFY_SOURCE -ffunction-sections \
	-D__NO_INLINE__ $(CPU_RUNTIME_FLAGS) -fasynchronous-unwind-tables -ftls-model=initial-exec

# It is linked with no library, so that any loader takes it. Old ones skip packed relocations.
RUNTIME_LINK = $(CC) $(filter-out -fsanitize% -flto% -l% %pack-relative-relocs,$(LDFLAGS)) \
	-shared -nostdlib
RUNTIME_LINK_FLAGS = -Wl,--exclude-libs,ALL,--gc-sections,--version-script=libmcount/exports.map \
	-Wl,-e,runtime_mark,-Bsymbolic,-z,defs,-z,initfirst,-z,now,-z,nodelete,-z,noexecstack
linker_takes = $(call accepted,$(RUNTIME_LINK) -fcf-protection -Xlinker --fatal-warnings,$1)

# It sets CPU_RUNTIME_FLAGS and CPU_RUNTIME_LINK.
-include arch/$(ARCH)/runtime/flags.mk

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

$(BUILD)/tool/%.o: %.S $(CONFIG) $(BUILD)/flags
	$(call show,AS) $(CC) $(TOOL_FLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/runtime/%.o: %.c $(CONFIG) $(BUILD)/flags
	$(call show,CC) $(CC) $(RUNTIME_FLAGS) $(NO_LIBC_IDIOMS) -MMD -MP -c -o $@ $<

$(BUILD)/runtime/%.o: %.S $(CONFIG) $(BUILD)/flags
	$(call show,AS) $(CC) $(RUNTIME_FLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/tool/views/export/html/html.o: $(wildcard views/export/html/page.*)
$(BUILD)/tool/views/script/lua.o: views/script/driver.lua
$(BUILD)/tool/views/script/python.o: views/script/driver.py

# From an archive, the linker takes only what is used.
$(BUILD)/tool/tool.a: $(TOOL_OBJECTS)
$(BUILD)/tool/unit.a: $(UNIT_HELPERS)
$(BUILD)/runtime/shared.a: $(RUNTIME_SHARED_OBJECTS)
$(BUILD)/tool/tool.a $(BUILD)/tool/unit.a $(BUILD)/runtime/shared.a:
	$(call show,AR) rm -f $@; $(AR) qcs $@ $^

$(BUILD)/calltrail $(BUILD)/calltrail-static: $(MAIN_OBJECT) $(BUILD)/tool/tool.a
	$(call show,LINK) $(TOOL_LINK)

# For the bundle.
$(BUILD)/calltrail-static: LIBRARIES = $(STATIC_LIBRARIES)

$(BUILD)/libmcount.so: $(RUNTIME_OBJECTS) $(BUILD)/runtime/shared.a libmcount/exports.map
	$(call show,LINK) $(RUNTIME_LINK) -o $@ $(filter-out %.map,$^) $(RUNTIME_LINK_FLAGS) \
		$(CPU_RUNTIME_LINK)

$(BUILD)/tests/unit/%: $(BUILD)/tool/tests/unit/%.o $(BUILD)/tool/unit.a $(BUILD)/tool/tool.a
	$(call show,LINK) $(TOOL_LINK) -lcmocka

# These need capstone's decoder for aarch64 too.
$(addprefix $(BUILD)/tests/unit/arch/test_,skim emit stub): \
	CAPSTONE := $(lastword $(CAPSTONE))

# These run the runtime's capture programs.
$(BUILD)/tests/unit/libmcount/test_capture $(BUILD)/tests/unit/recorder/test_arguments: \
	$(call objects_in,runtime,$(wildcard libmcount/capture/*.c) libmcount/kernel.c)

$(BUILD)/tests/unit/libmcount/test_code_pages: $(call objects_in,runtime,libmcount/code_pages.c \
	libmcount/kernel.c libmcount/own_memory.c)

-include $(patsubst %.o,%.d,$(MAIN_OBJECT) $(TOOL_OBJECTS) $(RUNTIME_OBJECTS) \
	$(RUNTIME_SHARED_OBJECTS) $(UNIT_OBJECTS))

$(MANUAL): $(BUILD)/calltrail package/make-manual package/help-to-man.awk $(wildcard doc/man/*)
	$(call show,MAN) package/make-manual $< $(@D)

clean:
	rm -rf $(BUILD)

# Installing

VERSION = $(shell sed -n 's/.*define CALLTRAIL_VERSION "\(.*\)"/\1/p' utils/version.h)
TO = "$(DESTDIR)$(PREFIX)"

install: all
	install -D -m 755 $(BUILD)/calltrail $(TO)/bin/calltrail
	install -D -m 644 $(BUILD)/libmcount.so $(TO)/lib/calltrail/libmcount.so
	$(if $(HOST),,install -D -m 644 -t $(TO)/share/man/man1 $(BUILD)/man/*.1)
	install -D -m 644 -t $(TO)/share/doc/calltrail LICENSE $(wildcard README.md CHANGELOG.md)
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

include mk/test.mk mk/systems.mk mk/aarch64.mk mk/fuzz.mk mk/lint.mk

endif
