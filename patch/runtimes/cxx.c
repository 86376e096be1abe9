/* cxx: the C++ runtime and libgcc's unwinder. Any module may have a static copy of either. */
#include "binary/elf/linkage.h"
#include "patch/runtimes/tap_search.h"

static const struct runtime_tap taps[] = {
	{ "__cxa_begin_catch", .tap = TAP_CATCH },
	{},
};

/* A copy that is linked into other code lies in one piece, between these functions. */
static void find_cfa_reader(struct tap_search *search)
{
	static const char *const names[] = { "_Unwind_GetCFA",
					     "_Unwind_Backtrace",
					     "_Unwind_RaiseException_Phase2",
					     "_Unwind_ForcedUnwind_Phase2",
					     "uw_frame_state_for",
					     "uw_update_context_1" };
	uint64_t start = UINT64_MAX, end = 0;

	if (!tap_search_add(search, (struct runtime_tap){ names[0], .tap = TAP_GET_CFA }, 0) ||
	    !search->symbols || linkage_exports(search->file, names[0], &(struct export){}, 1))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const struct symbol *symbol = symbols_find_function(search->symbols, names[i]);

		if (symbol) {
			start = MIN(start, symbol->address);
			end = MAX(end, symbol->address + symbol->size);
		}
	}
	if (end - start <= INT16_MAX) {
		vec_last(search->sites).companion = start;
		vec_last(search->sites).neighbour = (int16_t)(end - start);
	}
}

static void find_unwinder(struct tap_search *search)
{
	uint64_t get_ip = tap_search_function(search->file, search->symbols, "_Unwind_GetIP");

	if (!get_ip && !elf_file_is_static(search->file))
		return;

	/* One that asks glibc for the table is served by TAP_FIND_OBJECT. */
	if (!linkage_needs(search->file, "_dl_find_object"))
		tap_search_add(search,
			       (struct runtime_tap){ "_Unwind_Find_FDE", .tap = TAP_FIND_FDE }, 0);
	if (!get_ip)
		return;
	tap_search_add(search, (struct runtime_tap){ "_Unwind_Backtrace", .tap = TAP_BACKTRACE },
		       get_ip);
	find_cfa_reader(search);
}

static const struct runtime_call calls[] = {
	{ "_ITM_", .is_prefix = true, .is_plumbing = true }, /* from gcc's start-up code */
	{},
};

static const struct runtime_prototype prototypes[] = {
	{ "ptr", "size", "_Znwm _Znam __cxa_allocate_exception" },
	{ "void", "ptr", "_ZdlPv _ZdaPv" },
	{ "void", "ptr size", "_ZdlPvm _ZdaPvm" },
	{},
};

const struct runtime cxx_runtime = {
	.taps = taps,
	.find_other_taps = find_unwinder,
	.calls = calls,
	.prototypes = prototypes,
};
