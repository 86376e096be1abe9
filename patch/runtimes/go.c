/* go: programs that the Go toolchain has built. None of their code is patched. */
#include "patch/runtimes/runtime.h"

#define BUILD_ID_NOTE 4

static bool is_in(const struct elf_file *file, const struct symbols *symbols)
{
	(void)symbols;
	return elf_file_note(file, "Go", BUILD_ID_NOTE).at ||
	       elf_file_section(file, ".go.buildinfo") || elf_file_section(file, ".gopclntab");
}

const struct runtime go_runtime = {
	.is_in = is_in,
	.owns_signals = true,
	.refusals[REFUSAL_TO_PATCH] =
		"it is a Go program, whose runtime walks and moves its own stacks",
	.refusals[REFUSAL_IF_STATIC] = "it is a Go program, and statically linked",
	.refusals[REFUSAL_TO_ATTACH] =
		"it is a Go program, whose runtime moves its own stacks; use Go's own profiler",
	.walks_own_stack = true,
};
