/* The input is an ELF file, and is asked all that calltrail asks of one. */
#include "binary/dwarf/signature.h"
#include "binary/elf/code_file.h"
#include "binary/elf/linkage.h"
#include "binary/elf/probes.h"
#include "fuzz.h"
#include "patch/scan/survey.h"

#define MOST_FUNCTIONS 32

static void ignore_pointer(void *context, uint64_t address)
{
	(void)context, (void)address;
}

static void ask_linkage(struct elf_file *file)
{
	auto_vec struct imports imports = {};
	struct export exports[2];

	linkage_imports(file, &imports);
	linkage_exports(file, "deal", exports, ARRAY_SIZE(exports));
	linkage_needs(file, "puts");
	linkage_relocates(file, linkage_variable_slot(file, "dealt"));
	linkage_visit_pointers(file, ignore_pointer, NULL);
}

static void ask_probes(const struct elf_file *file)
{
	auto_vec struct probes probes = {};
	auto_vec struct bytes text = {};

	probes_read(file, &probes);
	vec_for_each(probe, &probes)
		probe_argument_for_kernel(probe->arguments, &text);
}

static void ask_survey(struct elf_file *file, const struct symbols *symbols)
{
	struct survey survey = {};

	if (survey_refusal(file))
		return;

	struct frames *frames = frames_open(file);

	survey_module(file, frames, symbols, &survey);
	vec_for_each(function, &survey.functions) {
		struct survey one = {};

		if (function - survey.functions.items == MOST_FUNCTIONS)
			break;
		survey_call_flags(file, frames, function->address);
		survey_some(file, frames, &function->address, 1, &one);
		survey_free(&one);
	}
	survey_free(&survey);
	frames_close(frames);
}

static void ask_function(struct code_file *code, struct signatures *signatures, uint64_t address)
{
	struct named_code named = code_file_find(code, address + 20);
	struct source_lines *lines = code_file_lines(code);
	struct signature signature;
	const char *path;
	unsigned line;
	size_t count;

	if (named.symbol && named.start > address + 20)
		abort();
	if (lines) {
		source_lines_find(lines, address, &path, &line);
		source_lines_find_frames(lines, address + 60, &count);
	}
	if (signatures && signatures_find(signatures, address, &signature))
		signature_free(&signature);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct elf_file *file = NULL;
	struct symbols symbols;

	error_free(elf_file_open_image("input", memcpy(xmalloc(size + !size), data, size), size,
				       &file));
	if (!file)
		return 0;

	struct code_file *code = code_file_new(file, "input", NULL);

	symbols_load(file, NULL, &symbols);
	ask_linkage(file);
	ask_probes(file);
	ask_survey(file, &symbols);

	struct signatures *signatures = signatures_open(file, &symbols, NULL);

	for (size_t i = 0; i < MIN(symbols.count, MOST_FUNCTIONS); i++)
		ask_function(code, signatures, symbols.items[i].address);
	if (signatures)
		signatures_find_enum(signatures, "suit", 0);
	signatures_close(signatures);
	symbols_free(&symbols);
	code_file_free(code);
	return 0;
}
