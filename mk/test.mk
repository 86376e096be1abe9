# The suites that run on this system, and the benchmark.

.PHONY: test test-all test-unit test-e2e test-timing test-slow test-sanitized test-races \
	test-kernel bench picture

# The first python3 on PATH may be one that cannot see the distribution's packages.
PYTHON ?= $(firstword $(foreach python,python3 /usr/bin/python3,$(shell \
	$(python) -c 'import pytest, xdist' 2>/dev/null && echo $(python))) python3)
RUN_PYTHON = CALLTRAIL_BUILD=$(abspath $(BUILD)) $(PYTHON)
PYTEST_FLAGS ?= -n auto

# $(call e2e_tests,NAMES): the files test_NAME.py, in whichever folder.
e2e_tests = $(foreach name,$1,$(shell find tests/e2e -name test_$(name).py))

QUICK = not slow and not vm and not systems
SUITES = test test-timing test-slow test-sanitized test-races test-systems test-aarch64 \
	test-aarch64-attach test-kernel

test: test-unit test-e2e

# One after another, for each fills the machine. A failure does not stop the rest.
test-all:
	@failed=; for suite in $(SUITES); do \
		start=$$(date +%s); $(MAKE) --no-print-directory $$suite || failed="$$failed $$suite"; \
		echo "== $$suite took $$(($$(date +%s) - start)) s"; \
	done; [ -z "$$failed" ] || { echo "failed:$$failed" >&2; exit 1; }

test-unit: $(UNIT_TESTS)
	@status=0; for test in $(abspath $^); do $$test || status=1; done; exit $$status

test-e2e: all
	$(RUN_PYTHON) -m pytest $(PYTEST_FLAGS) -m '$(QUICK) and not timing'

test-timing: all
	$(RUN_PYTHON) -m pytest -m timing

# Unpacked and not installed, so that no service is set up on this machine.
$(BUILD)/services/packages: UNPACK = $(@D) '?essential' mount nginx apache2-utils postgresql \
	openssh-server openssh-client

# conda-forge's Pythons come without CPython's own tests.
$(BUILD)/python-tests/packages: UNPACK = --release=sid $(@D) libpython3.14-testsuite

test-slow: all $(if $(shell grep -s '^ID=debian' /etc/os-release),$(BUILD)/services/packages \
	$(BUILD)/python-tests/packages)
	$(RUN_PYTHON) -m pytest $(PYTEST_FLAGS) -m 'slow and not timing'

# What a command allocates for its whole life is never freed, so leaks are not looked for. Local
# variables start as a pattern, so that the use of one that was not set fails every time.
SANITIZED_TESTS = damage exports graph limits partial_recordings replay report uftrace_data \
	watching why
SANITIZED_FLAGS = -g1 -O1 -fsanitize=address,undefined -fno-sanitize-recover=all \
	-ftrivial-auto-var-init=pattern

test-sanitized:
	@ASAN_OPTIONS=detect_leaks=0:abort_on_error=1 UBSAN_OPTIONS=abort_on_error=1 \
		$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitized \
		CFLAGS='$(SANITIZED_FLAGS)' \
		PYTEST_FLAGS='$(PYTEST_FLAGS) $(call e2e_tests,$(SANITIZED_TESTS))' test

# The recorder's workers, under ThreadSanitizer.
test-races:
	@TSAN_OPTIONS=halt_on_error=1 $(MAKE) --no-print-directory BUILD=$(BUILD)/races \
		CFLAGS='-g1 -O1 -fsanitize=thread' \
		PYTEST_FLAGS='$(PYTEST_FLAGS) $(call e2e_tests,workers)' test-e2e

test-kernel: all
	tools/fetch-kernels $(BUILD)/kernels
	TEST_KERNELS=$(abspath $(BUILD))/kernels/boot $(RUN_PYTHON) -m pytest -m vm

bench: all
	PYTHONPATH=tests $(RUN_PYTHON) -m bench $(BENCH)

picture: all
	PYTHONPATH=tests $(RUN_PYTHON) tools/picture.py >$(BUILD)/tui.svg
	mv $(BUILD)/tui.svg doc/tui.svg
