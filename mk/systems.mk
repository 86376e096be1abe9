# Other systems than this one: Debian's releases in private roots, and conda-forge's glibcs.

.PHONY: bundle bundle-here test-systems test-systems-quick test-from-host

ROOTS = $(abspath $(BUILD))/systems
# Debian 11 has the glibc of Ubuntu 20.04, and unstable has the newest.
OLDEST = bullseye
SYSTEMS ?= $(OLDEST) sid
GLIBCS ?= 2.17 2.28 2.39

BARE_PACKAGES = '?essential' mawk mount
BUILD_PACKAGES = $(BARE_PACKAGES) $(shell tools/install-deps --list all)
TEST_PACKAGES = $(BUILD_PACKAGES) libcmocka-dev libunwind8 python3-pytest python3-pytest-xdist
SYSTEM_TESTS = tests/hazards $(call e2e_tests,attach killed_recorder \
	attach_safety sandboxes memory_limits runtime_library start_order libc_aliases)
SYSTEM_CHOICE = not (plain] or plain- or -O0] or -clang] or -Os] or a_debugger or musl)

# A file named "packages" says what has been unpacked beside it.
$(ROOTS)/%/packages: UNPACK = --release=$(notdir $(@D)) $(@D) $(TEST_PACKAGES)
$(ROOTS)/bare/packages: UNPACK = --release=$(OLDEST) $(@D) $(BARE_PACKAGES)
$(ROOTS)/bundle/packages: UNPACK = --release=$(OLDEST) $(@D) $(BUILD_PACKAGES) libbz2-dev
%/packages: always
	@echo $(UNPACK) | cmp -s - $@ || { tools/make-sysroot $(UNPACK) && echo $(UNPACK) >$@; }

# $(call make_in,NAME): make, inside that root and with a build of its own.
make_in = tools/in-system $(ROOTS)/$1/root make --no-print-directory \
	BUILD=$(ROOTS)/$1/build CONFIG=$(ROOTS)/$1/config.mk

$(ROOTS)/%/config.mk: configure | $(ROOTS)/%/packages
	tools/in-system $(@D)/root ./configure --config=$@ >/dev/null

bundle: $(ROOTS)/bundle/config.mk
	@+$(call make_in,bundle) -s bundle-here BUNDLE_FOLDER=$(abspath $(BUILD))

BUNDLE = calltrail-$(VERSION)-$(ARCH)

bundle-here: all $(BUILD)/calltrail-static
	rm -rf $(BUILD)/$(BUNDLE)
	@$(MAKE) -s install PREFIX=/ DESTDIR=$(BUILD)/$(BUNDLE)
	install $(BUILD)/calltrail-static $(BUILD)/$(BUNDLE)/bin/calltrail
	package/make-bundle $(BUILD)/$(BUNDLE) $(BUNDLE_FOLDER)

test-system-%: $(ROOTS)/%/config.mk
	@+$(call make_in,$*) -s WERROR=1 all test-unit
	@$(call make_in,$*) WERROR=1 test-e2e \
		PYTEST_FLAGS="$(PYTEST_FLAGS) -k '$(SYSTEM_CHOICE)' $(SYSTEM_TESTS)"

$(ROOTS)/glibc-%/gcc: tools/make-glibc-compiler
	tools/make-glibc-compiler $* $(@D)

# This system's own build, on programs that use another glibc.
test-glibc-%: all $(ROOTS)/glibc-%/gcc
	TEST_CC=$(ROOTS)/glibc-$*/gcc TEST_CXX=$(ROOTS)/glibc-$*/g++ $(RUN_PYTHON) -m pytest \
		$(PYTEST_FLAGS) -k '$(SYSTEM_CHOICE)' $(SYSTEM_TESTS)

test-from-host: all bundle $(ROOTS)/bare/packages $(SYSTEMS:%=$(ROOTS)/%/packages)
	$(RUN_PYTHON) -m pytest $(PYTEST_FLAGS) -m systems

test-systems-quick: test-system-$(OLDEST)

test-systems:
	@failed=; for part in $(SYSTEMS:%=test-system-%) test-from-host \
		$(if $(shell command -v micromamba),$(GLIBCS:%=test-glibc-%)); do \
		echo "== $$part"; $(MAKE) --no-print-directory $$part || failed="$$failed $$part"; \
	done; command -v micromamba >/dev/null || echo "== skipped glibc $(GLIBCS): no micromamba"; \
	[ -z "$$failed" ] || { echo "failed:$$failed" >&2; exit 1; }
