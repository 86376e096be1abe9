/* libunwind: the two libraries of that name, from nongnu.org and from LLVM, shared or static. */
#include "binary/elf/linkage.h"
#include "patch/runtimes/tap_search.h"

/* Every unwinder asks for the list of modules, and few others do. */
static bool may_be_in(const struct elf_file *file, const struct symbols *symbols)
{
	(void)symbols;
	return linkage_needs(file, "dl_iterate_phdr") || elf_file_is_static(file);
}

/* A static copy exports nothing. */
static bool needs_symbols(const struct elf_file *file)
{
	return elf_file_is_static(file) ||
	       (!linkage_exports(file, "_Unwind_GetIP", &(struct export){}, 1) &&
		elf_file_section(file, ".symtab"));
}

static bool add_llvm_step(struct tap_search *search)
{
	uint64_t get = tap_search_function(search->file, search->symbols, "unw_get_reg");
	uint64_t set = get ? tap_search_function(search->file, search->symbols, "unw_set_reg") : 0;

	if (!set || (int64_t)(set - get) != (int16_t)(set - get) ||
	    !tap_search_add(search, (struct runtime_tap){ "unw_step", .tap = TAP_STEP_LLVM }, get))
		return false;
	vec_last(search->sites).neighbour = (int16_t)(set - get);
	return true;
}

static void find_taps(struct tap_search *search)
{
	static const struct runtime_tap gnu_steps[] = {
		{ "_UL" CALLTRAIL_CPU "_step", .tap = TAP_STEP_GNU },
		{ "_U" CALLTRAIL_CPU "_step", .tap = TAP_STEP_GNU },
		{},
	};
	static const struct runtime_tap throws[] = {
		{ "_Unwind_RaiseException", .tap = TAP_RAISE },
		{ "_Unwind_ForcedUnwind", .tap = TAP_RAISE },
		{ "_Unwind_SetIP", .tap = TAP_SET_IP },
		{},
	};

	bool has_step = tap_search_add_all(search, gnu_steps) || add_llvm_step(search);

	if (has_step)
		tap_search_add_all(search, throws);

	/* libgcc's unwinder needs no such tap: it has TAP_FIND_FDE. */
	if (elf_file_is_static(search->file) &&
	    (has_step || !tap_search_function(search->file, search->symbols, "_Unwind_Find_FDE")))
		tap_search_add(search,
			       (struct runtime_tap){ "dl_iterate_phdr", .tap = TAP_LIST_MODULES },
			       0);
}

const struct runtime libunwind_runtime = {
	.is_in = may_be_in,
	.needs_symbols = needs_symbols,
	.find_other_taps = find_taps,
};
