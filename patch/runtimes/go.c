/* go: programs that the Go toolchain has built. None of their code is patched. */
#include "patch/runtimes/runtime.h"

#define BUILD_ID_NOTE 4

static bool is_in(const struct elf_file *file, const struct symbols *symbols)
{
	(void)symbols;
	return elf_file_note(file, "Go", BUILD_ID_NOTE).at ||
	       elf_file_section(file, ".go.buildinfo") || elf_file_section(file, ".gopclntab");
}

static const char *refusal(const struct elf_file *file)
{
	(void)file;
	return "it is a Go program, whose runtime walks and moves its own stacks";
}

const struct runtime go_runtime = {
	.is_in = is_in,
	.refusal = refusal,
	.walks_own_stack = true,
};
