/* ocaml: OCaml's native code. Its collector finds each frame's layout by the return address. */
#include "binary/elf/linkage.h"
#include "patch/runtimes/runtime.h"
#include "utils/text.h"

static bool has_symbol(const struct symbols *symbols, const char *name)
{
	for (size_t i = 0; symbols && i < symbols->count; i++)
		if (!strcmp(symbols->items[i].name, name))
			return true;
	return false;
}

static bool is_in(const struct elf_file *file, const struct symbols *symbols)
{
	const char *collector = "caml_call_gc";

	return linkage_exports(file, collector, &(struct export){}, 1) ||
	       has_symbol(symbols, collector);
}

static bool has_suffix(const char *name, const char *suffix)
{
	size_t length = strlen(name);

	return length > strlen(suffix) && !strcmp(name + length - strlen(suffix), suffix);
}

/*
 * From version 5 on, OCaml runs its own code on stacks that have no guard page and grow only when
 * that code asks. It calls C on the thread's stack. Labels mark where each unit's code lies.
 */
static void leave_out_small_stacks(const struct elf_file *file, struct frames *frames,
				   const struct symbols *symbols, struct survey *survey)
{
	const char *grower = "caml_call_realloc_stack";
	const struct symbol *symbol = symbols->items, *end = symbol + symbols->count;
	int open_units = 0;

	(void)frames;
	if (!linkage_needs(file, grower) && !has_symbol(symbols, grower))
		return;
	vec_for_each(function, &survey->functions) {
		for (; symbol < end && symbol->address <= function->address; symbol++)
			if (text_starts_with(symbol->name, "caml"))
				open_units += has_suffix(symbol->name, "code_begin") -
					      has_suffix(symbol->name, "code_end");
		if (open_units > 0)
			*function =
				(struct survey_function){ function->address, .size = function->size,
							  .obstacle = OBSTACLE_SMALL_STACK };
	}
}

const struct runtime ocaml_runtime = {
	.is_in = is_in,
	.walks_own_stack = true,
	.amend_survey = leave_out_small_stacks,
};
