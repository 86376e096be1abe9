#include "patch/runtimes/tap_search.h"

#include "binary/elf/linkage.h"

#define MOST_VERSIONS 4

/* Returns how many addresses it stored. */
static size_t find_versions(const struct elf_file *file, const struct symbols *symbols,
			    const char *name, uint64_t addresses[MOST_VERSIONS])
{
	struct export exports[MOST_VERSIONS];
	size_t versions = linkage_exports(file, name, exports, MOST_VERSIONS), count = 0;

	for (size_t i = 0; i < versions; i++)
		if (!exports[i].is_ifunc)
			addresses[count++] = exports[i].address;

	const struct symbol *own = !count && symbols ? symbols_find_function(symbols, name) : NULL;

	if (own)
		addresses[count++] = own->address;
	return count;
}

uint64_t tap_search_function(const struct elf_file *file, const struct symbols *symbols,
			     const char *name)
{
	uint64_t addresses[MOST_VERSIONS];

	return find_versions(file, symbols, name, addresses) ? addresses[0] : 0;
}

bool tap_search_add(struct tap_search *search, struct runtime_tap tap, uint64_t companion)
{
	uint64_t addresses[MOST_VERSIONS];
	size_t count = find_versions(search->file, search->symbols, tap.name, addresses);

	for (size_t i = 0; i < count; i++)
		vec_push(search->sites,
			 { addresses[i], companion, 0, (uint8_t)tap.tap, tap.has_true_end });
	return count;
}

bool tap_search_add_all(struct tap_search *search, const struct runtime_tap *taps)
{
	bool has_any = false;

	for (; taps && taps->name; taps++)
		has_any |= tap_search_add(search, *taps, 0);
	return has_any;
}
