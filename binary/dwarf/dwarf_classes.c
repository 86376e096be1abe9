#include "binary/dwarf/dwarf_classes.h"

#include "utils/text.h"

enum {
	DEEPEST_WRAPPING = 8,
};

/* Whether its one parameter is a reference to the class. */
static bool copies_class(Dwarf_Die *constructor, const char *class_name)
{
	Dwarf_Die parameter, reference, type;
	size_t count = 0;
	bool copies = false;

	die_for_each_child(&parameter, constructor) {
		if (dwarf_tag(&parameter) != DW_TAG_formal_parameter ||
		    die_flag(&parameter, DW_AT_artificial))
			continue;
		count++;
		copies = die_type(&parameter, &reference) &&
			 (dwarf_tag(&reference) == DW_TAG_reference_type ||
			  dwarf_tag(&reference) == DW_TAG_rvalue_reference_type) &&
			 die_type(&reference, &type) &&
			 !strcmp(dwarf_diename(&type) ?: "", class_name);
	}
	return count == 1 && copies;
}

static bool is_virtual(Dwarf_Die *die)
{
	uint64_t virtuality;

	return die_number(die, DW_AT_virtuality, &virtuality) && virtuality;
}

static bool is_user_provided(Dwarf_Die *method)
{
	uint64_t defaulted = DW_DEFAULTED_no;

	die_number(method, DW_AT_defaulted, &defaulted);
	return defaulted != DW_DEFAULTED_in_class && !die_flag(method, DW_AT_artificial) &&
	       !die_flag(method, DW_AT_deleted);
}

/*
 * Clang has an attribute for this. For gcc, apply the Itanium ABI's "non-trivial for the purposes
 * of calls".
 */
bool dwarf_class_needs_address(Dwarf_Die *class)
{
	const char *class_name = dwarf_diename(class) ?: "";
	size_t length = strcspn(class_name, "<");
	bool has_deleted_copy = false, has_usable_copy = false;
	uint64_t convention;
	Dwarf_Die child;

	if (die_number(class, DW_AT_calling_convention, &convention))
		return convention == DW_CC_pass_by_reference;
	die_for_each_child(&child, class) {
		if (is_virtual(&child))
			return true;
		if (dwarf_tag(&child) != DW_TAG_subprogram)
			continue;

		const char *name = dwarf_diename(&child) ?: "";
		bool copies = !strncmp(name, class_name, length) && !name[length] &&
			      copies_class(&child, class_name);

		if ((copies || name[0] == '~') && is_user_provided(&child))
			return true;
		has_deleted_copy |= copies && die_flag(&child, DW_AT_deleted);
		has_usable_copy |= copies && !die_flag(&child, DW_AT_deleted);
	}
	return has_deleted_copy && !has_usable_copy;
}

/* A word of this name, among the members or wrapped in them. */
static bool find_word(const struct type *type, const char *name, unsigned depth, uint64_t *offset)
{
	for (size_t i = 0; depth < DEEPEST_WRAPPING && i < MIN(type->member_count, 4); i++) {
		const struct member *member = &type->members[i];
		bool is_word = member->type->kind != TYPE_STRUCT && member->type->size == 8;

		*offset = 0;
		if ((is_word && member->name && !strcmp(member->name, name)) ||
		    find_word(member->type, name, depth + 1, offset)) {
			*offset += member->offset;
			return true;
		}
	}
	return false;
}

static bool recognise_slice(struct type *type)
{
	static const struct {
		const char *type_name, *pointer, *length; /* a name with '<' is a beginning */
	} slices[] = {
		{ "basic_string<char,", "_M_p", "_M_string_length" },
		{ "basic_string_view<char,", "_M_str", "_M_len" },
		{ "basic_string_view<char,", "__data", "__size" },
		{ "basic_string_view<char,", "__data_", "__size_" },
		{ "&str", "data_ptr", "length" },
		{ "&mut str", "data_ptr", "length" },
		{ "alloc::boxed::Box<str,", "data_ptr", "length" },
		{ "String", "pointer", "len" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(slices); i++) {
		const char *name = slices[i].type_name;

		if ((strchr(name, '<') ? text_starts_with(type->name, name)
				       : !strcmp(type->name, name)) &&
		    find_word(type, slices[i].pointer, 0, &type->text.pointer_offset) &&
		    find_word(type, slices[i].length, 0, &type->text.length_offset)) {
			type->text.form = TEXT_SLICE;
			return true;
		}
	}
	return false;
}

/* Clang leaves the definition of std::string to the library, so its namespace must tell. */
static void recognise_by_namespace(Dwarf_Die *class, struct type *type)
{
	static const struct {
		const char *namespace;
		uint64_t size;
		struct text_layout text;
	} strings[] = {
		{ "__cxx11", 32, LIBSTDCXX_STRING },
		{ "std", 8, { TEXT_TERMINATED, true, 0, 0 } },
		{ "__1", 24, { TEXT_LIBCXX, true, 16, 8 } },
	};
	auto_free Dwarf_Die *scopes = NULL;
	const char *namespace =
		dwarf_getscopes_die(class, &scopes) > 1 ? dwarf_diename(&scopes[1]) : NULL;

	for (size_t i = 0; namespace && i < ARRAY_SIZE(strings); i++) {
		if (strcmp(namespace, strings[i].namespace) != 0)
			continue;
		type->kind = TYPE_STRUCT;
		type->size = strings[i].size;
		type->alignment = 8;
		type->needs_address = true;
		type->text = strings[i].text;
	}
}

void dwarf_class_recognise_text(Dwarf_Die *class, struct type *type)
{
	if (!type->name)
		return;
	if (recognise_slice(type))
		type->text.is_std_string = text_starts_with(type->name, "basic_string<");
	else if (text_starts_with(type->name, "basic_string<char,") &&
		 strstr(type->name, "::allocator<char>"))
		recognise_by_namespace(class, type);
}
