#include "binary/dwarf/inlined_calls.h"

static size_t add_call(struct inlined_calls *inlined, Dwarf_Die *die, size_t caller)
{
	Dwarf_Addr base, start, end;

	vec_push(&inlined->calls, { *die, .caller = caller });
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		ranges_put(&inlined->innermost,
			   (struct range){ start, end, .value = inlined->calls.count });
	return inlined->calls.count;
}

/* A call is added before those within it, which then take their parts of its ranges. */
struct inlined_calls *inlined_calls_read(Dwarf_Die *function)
{
	struct inlined_calls *inlined = xcalloc(1, sizeof(*inlined));
	auto_vec VEC(struct inlined_call) scopes = {};
	Dwarf_Die child;

	vec_push(&scopes, { .die = *function });
	while (scopes.count) {
		struct inlined_call scope = scopes.items[--scopes.count];

		die_for_each_child(&child, &scope.die) {
			if (dwarf_tag(&child) == DW_TAG_inlined_subroutine)
				vec_push(&scopes, { child, .caller = add_call(inlined, &child,
									      scope.caller) });
			else if (dwarf_tag(&child) == DW_TAG_lexical_block)
				vec_push(&scopes, { child, .caller = scope.caller });
		}
	}
	return inlined;
}

void inlined_calls_free(struct inlined_calls *inlined)
{
	vec_free(&inlined->calls);
	vec_free(&inlined->innermost);
	free(inlined);
}
