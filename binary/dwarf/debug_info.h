/*
 * debug_info: a module's DWARF through libdw, wherever it lies, and the entries for its addresses.
 *
 * Opening reads the units' address ranges; a unit's functions are indexed when one is first asked
 * for. It needs no .debug_aranges, and follows split units and dwz's shared files. For the other
 * modules of binary/ only. Not safe in threads.
 */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "binary/elf/elf_file.h"

struct debug_info;

/* NULL if there is none. `directory` is as for symbols_load(). */
struct debug_info *debug_info_open(struct elf_file *file, const char *directory);
void debug_info_close(struct debug_info *info);

/* The unit whose code covers `address`. */
bool debug_info_unit(struct debug_info *info, uint64_t address, Dwarf_Die *out);

/* The function that starts, or has a part that starts, at `address`. */
bool debug_info_function(struct debug_info *info, uint64_t address, Dwarf_Die *out);

/* The function whose code covers `address`. */
bool debug_info_function_around(struct debug_info *info, uint64_t address, Dwarf_Die *out);

/* An enum, or a typedef of one, by its name. The unit that covers `near` is searched first. */
bool debug_info_enum(struct debug_info *info, const char *name, uint64_t near, Dwarf_Die *out);

/* Whether some function of this unqualified name has been inlined. It reads every unit. */
bool debug_info_has_inlined(struct debug_info *info, const char *name);

/* Whether it was built with -gsplit-dwarf, and the other part cannot be read. */
bool debug_info_lacks_split_unit(struct debug_info *info);

/* No unit could be read. `info` may be NULL. */
bool debug_info_is_empty(const struct debug_info *info);

/* What lies behind typedefs, qualifiers and references to type units. False for void. */
bool die_peel(Dwarf_Die *type, Dwarf_Die *out);

/* An attribute of the entry, or of the one that it is an instance or the definition of. */
static inline bool die_number(Dwarf_Die *die, unsigned name, uint64_t *out)
{
	Dwarf_Attribute attribute;

	return !dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), out);
}

static inline bool die_reference(Dwarf_Die *die, unsigned name, Dwarf_Die *out)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), out) != NULL;
}

static inline const char *die_text(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static inline bool die_flag(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	bool flag;

	return !dwarf_formflag(dwarf_attr_integrate(die, name, &attribute), &flag) && flag;
}

/* The entry's type, peeled. */
static inline bool die_type(Dwarf_Die *die, Dwarf_Die *out)
{
	return die_reference(die, DW_AT_type, out) && die_peel(out, out);
}

#define die_for_each_child(child, parent)                                                          \
	for (int ended_ = dwarf_child(parent, child); !ended_;                                     \
	     ended_ = dwarf_siblingof(child, child))
