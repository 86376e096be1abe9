# Fuzzing: tests/fuzz/NAME.c, from the seeds in tests/fuzz/NAME/ and the words in NAME.dict

.PHONY: fuzz fuzz-run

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
