# The suite again, cross-built, with Debian's libraries and programs for aarch64.

.PHONY: aarch64 test-aarch64 test-aarch64-quick test-aarch64-attach

AARCH64 = $(abspath $(BUILD))/aarch64
AARCH64_PROGRAMS = bash coreutils dash grep
AARCH64_PACKAGES = libcapstone-dev libelf-dev libdw-dev libdebuginfod-dev libzstd-dev zlib1g-dev \
	liblzma-dev libiberty-dev libluajit-5.1-dev libncurses-dev libtraceevent-dev libpcre2-dev \
	libcmocka-dev libsqlite3-dev libstdc++6 libc++-dev libc++abi-dev libclang-rt-dev \
	libpython3-dev libunwind8 util-linux $(AARCH64_PROGRAMS)
AARCH64_GUEST_PACKAGES = linux-image-cloud-arm64 busybox-static libc-bin mount util-linux \
	python3-pytest g++ gdb lld nodejs rustc systemtap-sdt-dev tmux libtraceevent1 \
	libluajit-5.1-2 libpcre2-8-0 libunwind8 musl-tools ncurses-base protobuf-compiler \
	$(AARCH64_PROGRAMS)
AARCH64_TESTS ?= tests/aarch64 tests/hazards tests/e2e tests/tui
AARCH64_CHOICE ?= not (test_hazard and (-clang] or -Os]))
AARCH64_SMOKE = runtime_library start_order live moved_code
AARCH64_LAYERS = %
AARCH64_UNITS = $(patsubst $(BUILD)/%,$(AARCH64)/%,$(filter-out %/test_store_damage, \
	$(filter $(AARCH64_LAYERS:%=$(BUILD)/tests/unit/%),$(UNIT_TESTS))))
AARCH64_MAKE = $(MAKE) --no-print-directory BUILD=$(AARCH64) CONFIG=$(AARCH64)/config.mk \
	$(AARCH64_FLAGS)
IN_AARCH64 = tools/in-aarch64 $(AARCH64)/root

$(AARCH64)/packages: UNPACK = --arch=arm64 --with-qemu $(@D) $(AARCH64_PACKAGES)
$(AARCH64)/guest/packages: UNPACK = --arch=arm64 $(@D) $(AARCH64_GUEST_PACKAGES)

$(AARCH64)/config.mk: configure | $(AARCH64)/packages
	./configure --host=aarch64-linux-gnu --sysroot=$(@D)/root --config=$@ CC=aarch64-linux-gnu-gcc

aarch64: $(AARCH64)/config.mk
	@+$(AARCH64_MAKE) -s all $(AARCH64_UNITS)

test-aarch64: all aarch64
	$(IN_AARCH64) package/make-manual $(AARCH64)/calltrail $(AARCH64)/man
	$(IN_AARCH64) sh -c 'for test; do $$test || failed=1; done; exit $$failed' - $(AARCH64_UNITS)
	CALLTRAIL_BUILD=$(AARCH64) TEST_OTHER_BUILD=$(abspath $(BUILD)) $(IN_AARCH64) \
		$(PYTHON) -m pytest $(PYTEST_FLAGS) -m '$(QUICK)' \
		-k '$(AARCH64_CHOICE)' $(AARCH64_TESTS)

# Each hazard in one build, and a test or two of each way in which the CPU matters. With -O1
# and no debug information, the build takes less time.
test-aarch64-quick:
	@$(MAKE) --no-print-directory test-aarch64 AARCH64_FLAGS=CFLAGS=-O1 \
		AARCH64_LAYERS='arch/% binary/% libmcount/% wire/%' \
		AARCH64_TESTS='tests/aarch64 tests/hazards/test_hazards.py \
			$(call e2e_tests,$(AARCH64_SMOKE))' \
		AARCH64_CHOICE='not (plain] or plain- or -O0] or -clang] or -Os] or other_handlers)'

test-aarch64-attach: aarch64 $(AARCH64)/guest/packages
	tools/boot-aarch64 $(AARCH64)/guest/root $(AARCH64) -v -m 'system and not slow' \
		-k '$(AARCH64_CHOICE)' $(AARCH64_TESTS)
