#include "patch/runtimes/sanitizers.h"

#include "patch/runtimes/tap_search.h"
#include "utils/text.h"

#define STACK_TRACE "_ZN11__sanitizer18BufferedStackTrace"

static const struct runtime_tap taps[] = {
	{ STACK_TRACE "10UnwindFastEmmmmj", .tap = TAP_SANITIZER_WALK },
	{ STACK_TRACE "10UnwindSlowEmj", .tap = TAP_SANITIZER_UNWIND },
	{ STACK_TRACE "10UnwindSlowEmPvj", .tap = TAP_SANITIZER_UNWIND },
	/* Their names before 2019. */
	{ STACK_TRACE "15FastUnwindStackEmmmmj", .tap = TAP_SANITIZER_WALK },
	{ STACK_TRACE "15SlowUnwindStackEmj", .tap = TAP_SANITIZER_UNWIND },
	{ STACK_TRACE "26SlowUnwindStackWithContextEmPvj", .tap = TAP_SANITIZER_UNWIND },
	{},
};

static bool is_in(const struct elf_file *file, const struct symbols *symbols)
{
	return tap_search_function(file, symbols, "__sanitizer_print_stack_trace") ||
	       tap_search_function(file, symbols, "__sanitizer_set_report_path");
}

/* No build exports the taps. */
static bool needs_symbols(const struct elf_file *file)
{
	(void)file;
	return true;
}

bool sanitizers_need_first_place(const struct elf_file *program)
{
	const struct elf_facts *facts = elf_file_facts(program);

	for (size_t i = 0; i < facts->needed_count; i++)
		if (text_starts_with(facts->needed[i], "libasan.") ||
		    text_starts_with(facts->needed[i], "libclang_rt.asan"))
			return true;
	return false;
}

const struct runtime sanitizers_runtime = {
	.is_in = is_in,
	.needs_symbols = needs_symbols,
	.taps = taps,
	.is_sanitizer = true,
};
