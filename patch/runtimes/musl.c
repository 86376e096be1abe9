/* musl: programs that musl's loader starts. libmcount does nothing in them. */
#include "patch/runtimes/runtime.h"
#include "utils/text.h"

#define REASON "it uses musl, and only glibc's programs can be traced"

static bool is_in(const struct elf_file *file, const struct symbols *symbols)
{
	const char *loader = elf_file_facts(file)->interpreter;

	(void)symbols;
	return loader && text_starts_with(path_base(loader), "ld-musl-");
}

const struct runtime musl_runtime = {
	.is_in = is_in,
	.refusals[REFUSAL_TO_PRELOAD] = REASON,
	.refusals[REFUSAL_TO_ATTACH] = REASON,
};
