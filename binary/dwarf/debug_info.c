#include "binary/dwarf/debug_info.h"

#include <elfutils/libdwelf.h>
#include <libgen.h>

#include "binary/elf/debug_file.h"
#include "utils/sort.h"
#include "utils/vec.h"

struct function_range {
	uint64_t start, end;
	Dwarf_Die die;
};

struct unit {
	Dwarf_Die die;
	bool is_indexed;
	VEC(struct function_range) functions; /* sorted */
};

struct unit_range {
	uint64_t start, end;
	size_t unit;
};

struct debug_info {
	struct elf_file *debug_file, *shared_file;
	Dwarf *dwarf, *shared_dwarf;
	VEC(struct unit) units;
	VEC(struct unit_range) ranges;
};

/* dwz moves what several modules have in common into one file. */
static void open_shared_file(struct debug_info *info, const char *owner, const char *directory)
{
	const char *name;
	const void *id;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(info->dwarf, &name, &id);
	auto_free char *real_owner = size > 0 ? realpath(owner, NULL) : NULL;

	if (!real_owner)
		return;

	auto_free char *path =
		name[0] == '/' ? xstrdup(name) : xasprintf("%s/%s", dirname(real_owner), name);
	auto_free char *hex = xcalloc((size_t)size + 1, 2);

	for (ssize_t i = 0; i < size; i++)
		snprintf(hex + 2 * i, 3, "%02x", ((const uint8_t *)id)[i]);
	info->shared_file = debug_file_find_by_build_id(path, hex, directory, DEBUG_DWARF);
	if (!info->shared_file)
		return;
	info->shared_dwarf =
		dwarf_begin_elf(elf_file_handle(info->shared_file), DWARF_C_READ, NULL);
	if (info->shared_dwarf)
		dwarf_setalt(info->dwarf, info->shared_dwarf);
}

/* Linkers give the code that they dropped the address 0, 1 or -1. */
static bool is_linked(uint64_t start, uint64_t end)
{
	return start > 1 && start < end;
}

static void read_units(struct debug_info *info)
{
	Dwarf_CU *handle = NULL;
	struct unit unit = {};
	uint8_t type;

	while (!dwarf_get_units(info->dwarf, handle, &handle, NULL, &type, &unit.die, NULL)) {
		Dwarf_Addr base, start, end;

		if (!type) /* of a version that libdw does not know */
			continue;
		for (ptrdiff_t at = 0; (at = dwarf_ranges(&unit.die, at, &base, &start, &end)) > 0;)
			if (is_linked(start, end))
				vec_push(&info->ranges,
					 (struct unit_range){ start, end, info->units.count });
		vec_push(&info->units, unit);
	}
	sort_by_leading_key(info->ranges.items, info->ranges.count, sizeof(struct unit_range));
}

struct debug_info *debug_info_open(struct elf_file *file, const char *directory)
{
	struct debug_info *info = xcalloc(1, sizeof(*info));

	if (!debug_file_holds(file, DEBUG_DWARF))
		file = info->debug_file = debug_file_find(file, directory, DEBUG_DWARF);
	if (file)
		info->dwarf = dwarf_begin_elf(elf_file_handle(file), DWARF_C_READ, NULL);
	if (!info->dwarf) {
		debug_info_close(info);
		return NULL;
	}
	open_shared_file(info, elf_file_facts(file)->path, directory);
	read_units(info);
	return info;
}

void debug_info_close(struct debug_info *info)
{
	if (!info)
		return;
	dwarf_end(info->dwarf);
	dwarf_end(info->shared_dwarf);
	elf_file_close(info->debug_file);
	elf_file_close(info->shared_file);
	vec_for_each(unit, &info->units)
		vec_free(&unit->functions);
	vec_free(&info->units);
	vec_free(&info->ranges);
	free(info);
}

static struct unit *unit_at(struct debug_info *info, uint64_t address)
{
	const struct unit_range *ranges = info->ranges.items;
	size_t end = sort_count_up_to(ranges, info->ranges.count, sizeof(*ranges), address);
	struct unit *found = NULL;

	/* Several units may claim one inline function. The linker kept the first one's copy. */
	for (size_t i = end; i && ranges[i - 1].start == ranges[end - 1].start; i--)
		if (address < ranges[i - 1].end)
			found = &info->units.items[ranges[i - 1].unit];
	return found;
}

bool debug_info_unit(struct debug_info *info, uint64_t address, Dwarf_Die *out)
{
	const struct unit *unit = unit_at(info, address);

	if (unit)
		*out = unit->die;
	return unit != NULL;
}

static bool is_scope(int tag)
{
	return tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block || tag == DW_TAG_namespace ||
	       tag == DW_TAG_module || tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
	       tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type;
}

/* Offers the entries of every scope until `visit` returns true. */
static bool visit_unit(struct unit *unit, bool (*visit)(void *context, Dwarf_Die *die),
		       void *context)
{
	auto_vec VEC(Dwarf_Die) scopes = {};
	Dwarf_Die die;
	uint8_t type;

	if (dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &die, NULL, NULL, NULL))
		return false;
	vec_push(&scopes, type == DW_UT_skeleton && die.addr ? die : unit->die);
	while (scopes.count) {
		Dwarf_Die scope = scopes.items[--scopes.count];

		die_for_each_child(&die, &scope) {
			if (visit(context, &die))
				return true;
			if (is_scope(dwarf_tag(&die)) && dwarf_haschildren(&die) > 0)
				vec_push(&scopes, die);
		}
	}
	return false;
}

static bool index_function(void *context, Dwarf_Die *die)
{
	struct unit *unit = context;
	Dwarf_Addr base, start, end;

	if (dwarf_tag(die) != DW_TAG_subprogram)
		return false;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (is_linked(start, end))
			vec_push(&unit->functions, { start, end, *die });
	return false;
}

static const struct function_range *function_at(struct debug_info *info, uint64_t address)
{
	struct unit *unit = unit_at(info, address);

	if (!unit)
		return NULL;
	if (!unit->is_indexed) {
		unit->is_indexed = true;
		visit_unit(unit, index_function, unit);
		sort_by_leading_key(unit->functions.items, unit->functions.count,
				    sizeof(struct function_range));
	}

	const struct function_range *ranges = unit->functions.items;
	size_t end = sort_count_up_to(ranges, unit->functions.count, sizeof(*ranges), address);

	/* Of functions that were folded into one, the first. */
	while (end > 1 && ranges[end - 2].start == ranges[end - 1].start)
		end--;
	return end && address < ranges[end - 1].end ? &ranges[end - 1] : NULL;
}

bool debug_info_function(struct debug_info *info, uint64_t address, Dwarf_Die *out)
{
	const struct function_range *range = function_at(info, address);

	if (!range || range->start != address)
		return false;
	*out = range->die;
	return true;
}

bool debug_info_function_around(struct debug_info *info, uint64_t address, Dwarf_Die *out)
{
	const struct function_range *range = function_at(info, address);

	if (range)
		*out = range->die;
	return range != NULL;
}

bool die_peel(Dwarf_Die *type, Dwarf_Die *out)
{
	Dwarf_Die defined;

	if (dwarf_peel_type(type, out))
		return false;
	if (die_reference(out, DW_AT_signature, &defined))
		*out = defined;
	return true;
}

struct enum_search {
	const char *name;
	Dwarf_Die *out;
};

static bool is_wanted_enum(void *context, Dwarf_Die *die)
{
	const struct enum_search *search = context;

	if ((dwarf_tag(die) != DW_TAG_enumeration_type && dwarf_tag(die) != DW_TAG_typedef) ||
	    strcmp(dwarf_diename(die) ?: "", search->name) != 0)
		return false;
	return die_peel(die, search->out) && dwarf_tag(search->out) == DW_TAG_enumeration_type &&
	       dwarf_haschildren(search->out) > 0;
}

bool debug_info_enum(struct debug_info *info, const char *name, uint64_t near, Dwarf_Die *out)
{
	struct enum_search search = { name, out };
	struct unit *first = unit_at(info, near);

	if (first && visit_unit(first, is_wanted_enum, &search))
		return true;
	vec_for_each(unit, &info->units)
		if (visit_unit(unit, is_wanted_enum, &search))
			return true;
	return false;
}

static bool is_inlined_namesake(void *name, Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_subprogram && dwarf_hasattr(die, DW_AT_inline) &&
	       !strcmp(die_text(die, DW_AT_name) ?: "", name);
}

bool debug_info_has_inlined(struct debug_info *info, const char *name)
{
	vec_for_each(unit, &info->units)
		if (visit_unit(unit, is_inlined_namesake, (void *)name))
			return true;
	return false;
}

bool debug_info_is_empty(const struct debug_info *info)
{
	return !info || !info->units.count;
}

bool debug_info_lacks_split_unit(struct debug_info *info)
{
	Dwarf_Die split;
	uint8_t type;

	/* Only one unit is checked, because each check opens a file. */
	vec_for_each(unit, &info->units)
		if (!dwarf_cu_info(unit->die.cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) &&
		    type == DW_UT_skeleton)
			return dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, &split, NULL, NULL,
					     NULL) ||
			       !split.addr;
	return false;
}
