#include "binary/dwarf/dwarf_types.h"

#include "arch/abi.h"
#include "binary/dwarf/dwarf_classes.h"

enum {
	DEEPEST_NESTING = 64,
	MOST_MEMBERS = 4096,
	POINTER_SIZE = 8,
};

#define GO_KIND_ATTRIBUTE 0x2900

enum go_kind {
	GO_KIND_SLICE = 23,
	GO_KIND_STRING = 24,
};

struct members {
	struct member *items;
	size_t count, capacity;
};

static const struct type unknown_type = {}, void_type = { .kind = TYPE_VOID };

static struct type *new_type(struct dwarf_types *types)
{
	vec_push(&types->all, xcalloc(1, sizeof(struct type)));
	return vec_last(&types->all);
}

static void set_float(struct type *type, const char *name)
{
	bool is_extended = strstr(name, "long double") || strstr(name, "_Float64x") ||
			   strstr(name, "__float80");

	type->kind = type->size == 16 && is_extended && abi_has_extended_float() ? TYPE_EXTENDED
										 : TYPE_FLOAT;
}

static void read_complex(struct dwarf_types *types, const char *name, struct type *type)
{
	struct type *part = new_type(types);

	part->size = part->alignment = type->alignment = type->size / 2;
	/* Clang calls them all "complex". */
	set_float(part, strstr(name, "128") ? name : "long double");
	type->kind = TYPE_COMPLEX;
	type->element = part;
}

static void read_base(struct dwarf_types *types, Dwarf_Die *die, struct type *type)
{
	const char *name = dwarf_diename(die) ?: "";
	uint64_t encoding = 0;

	die_number(die, DW_AT_encoding, &encoding);
	type->alignment = type->size;
	type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	if (!type->size)
		*type = (struct type){ .kind = TYPE_STRUCT }; /* Rust's () and ! */
	else if (encoding == DW_ATE_float)
		set_float(type, name);
	else if (encoding == DW_ATE_complex_float)
		read_complex(types, name, type);
	else if (encoding == DW_ATE_boolean)
		type->kind = TYPE_BOOL;
	else if (encoding == DW_ATE_UTF || !strcmp(name, "char") || !strcmp(name, "char8_t"))
		type->kind = TYPE_CHAR;
	else if (type->is_signed || encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char)
		type->kind = TYPE_INTEGER;
}

static void read_pointer(struct dwarf_types *types, Dwarf_Die *die, struct type *type)
{
	Dwarf_Die target;

	type->kind = TYPE_POINTER;
	type->size = type->alignment = POINTER_SIZE;
	if (dwarf_tag(die) != DW_TAG_pointer_type || !die_type(die, &target) ||
	    dwarf_tag(&target) != DW_TAG_base_type)
		return;

	const struct type *letter = dwarf_types_read(types, &target);

	if (letter->kind == TYPE_CHAR && letter->size == 1)
		type->kind = TYPE_STRING;
}

static void read_member_pointer(Dwarf_Die *die, struct type *type)
{
	Dwarf_Die target;
	bool is_method = die_type(die, &target) && dwarf_tag(&target) == DW_TAG_subroutine_type;

	type->kind = is_method ? TYPE_OPAQUE : TYPE_INTEGER;
	type->is_signed = true;
	type->size = is_method ? 2 * POINTER_SIZE : POINTER_SIZE;
	type->alignment = POINTER_SIZE;
}

static void read_enum(struct dwarf_types *types, Dwarf_Die *die, struct type *type)
{
	const struct type *underlying = dwarf_types_of(types, die);
	VEC(struct enumerator) enumerators = {};
	Dwarf_Die child;
	uint64_t value;

	type->is_signed = underlying->is_signed;
	die_for_each_child(&child, die) {
		if (dwarf_tag(&child) != DW_TAG_enumerator || !dwarf_diename(&child) ||
		    !die_number(&child, DW_AT_const_value, &value))
			continue;
		vec_push(&enumerators,
			 (struct enumerator){ dwarf_diename(&child), (int64_t)value });
		type->is_signed |= underlying->kind == TYPE_VOID && (int64_t)value < 0;
	}
	type->size = type->alignment = type->size ?: underlying->size;
	type->kind = type->size ? TYPE_ENUM : TYPE_UNKNOWN;
	type->enumerators = enumerators.items;
	type->enumerator_count = enumerators.count;
}

/* Several dimensions become one. An array without a bound is empty. */
static void read_array(struct dwarf_types *types, Dwarf_Die *die, struct type *type)
{
	Dwarf_Word size = 0;

	type->element = dwarf_types_of(types, die);
	if (type->element->kind == TYPE_UNKNOWN)
		return;
	type->size = dwarf_aggregate_size(die, &size) ? 0 : size;
	type->kind = die_flag(die, DW_AT_GNU_vector) ? TYPE_VECTOR : TYPE_ARRAY;
	type->alignment = type->kind == TYPE_VECTOR ? type->size : type->element->alignment;
	type->needs_address = type->element->needs_address;
}

/* False if it takes code to find, as for a virtual base class. */
static bool read_position(Dwarf_Die *die, struct member *member)
{
	uint64_t bit_size = 0, bits = 0, unit_size = member->type->size;
	Dwarf_Attribute attribute;
	Dwarf_Op *steps;
	size_t count;

	if (dwarf_attr(die, DW_AT_data_member_location, &attribute)) {
		if (dwarf_getlocation(&attribute, &steps, &count) || count != 1 ||
		    steps->atom != DW_OP_plus_uconst)
			return false;
		member->offset = steps->number;
	}
	die_number(die, DW_AT_bit_size, &bit_size);
	die_number(die, DW_AT_byte_size, &unit_size);
	/* Before DWARF 5, bits count from the top of the unit that holds them. */
	if (!die_number(die, DW_AT_data_bit_offset, &bits) &&
	    die_number(die, DW_AT_bit_offset, &bits))
		bits = 8 * unit_size - bits - bit_size;
	member->offset += bits / 8;
	member->bit_offset = bits % 8;
	member->bit_size = (uint8_t)bit_size;
	return member->bit_offset + bit_size <= 64;
}

static void add_member(struct dwarf_types *types, Dwarf_Die *die, struct type *type,
		       struct members *members)
{
	struct member member = { .name = dwarf_diename(die),
				 .type = dwarf_types_of(types, die),
				 .is_artificial = die_flag(die, DW_AT_artificial) };

	type->alignment = MAX(type->alignment, member.type->alignment);
	type->needs_address |= member.type->needs_address;
	if (!read_position(die, &member) || members->count > MOST_MEMBERS) {
		type->is_partial = true;
	} else if (dwarf_tag(die) == DW_TAG_member || member.type->text.form) {
		vec_push(members, member);
	} else {
		type->is_partial |= member.type->is_partial || member.type->kind == TYPE_UNKNOWN;
		for (size_t i = 0; i < member.type->member_count; i++) {
			vec_push(members, member.type->members[i]);
			vec_last(members).offset += member.offset;
		}
	}
}

/* DWARF does not say so, but the layout often shows it. */
static bool is_packed(const struct type *type)
{
	for (size_t i = 0; i < type->member_count; i++) {
		const struct member *member = &type->members[i];

		if (!member->bit_size && member->offset % MAX(member->type->alignment, 1))
			return true;
	}
	return type->size % MAX(type->alignment, 1);
}

static void read_go_slice(struct dwarf_types *types, Dwarf_Die *die, struct type *type)
{
	Dwarf_Die array, pointer, element;

	type->go_form = GO_SLICE;
	if (dwarf_child(die, &array) || !die_type(&array, &pointer) ||
	    !die_type(&pointer, &element))
		return;

	/* A struct may hold a slice of its own kind. */
	if (dwarf_tag(&element) == DW_TAG_structure_type &&
	    strcmp(dwarf_diename(&element) ?: "", "string") != 0)
		return;
	type->slice_element = dwarf_types_read(types, &element);
	if (type->slice_element->kind == TYPE_INTEGER && type->slice_element->size == 1 &&
	    !type->slice_element->is_signed)
		type->text = (struct text_layout){ TEXT_SLICE, .length_offset = POINTER_SIZE };
}

static void recognise_go(struct dwarf_types *types, Dwarf_Die *die, struct type *type)
{
	uint64_t kind = 0;

	if (!die_number(die, GO_KIND_ATTRIBUTE, &kind) || !type->name)
		return;
	if (kind == GO_KIND_STRING)
		type->text = (struct text_layout){ TEXT_SLICE, .length_offset = POINTER_SIZE };
	else if (kind == GO_KIND_SLICE)
		read_go_slice(types, die, type);
	else if (!strcmp(type->name, "runtime.iface"))
		type->go_form = GO_INTERFACE;
	else if (!strcmp(type->name, "runtime.eface"))
		type->go_form = GO_EMPTY_INTERFACE;
}

static void read_struct(struct dwarf_types *types, Dwarf_Die *die, struct type *type)
{
	struct members members = {};
	Dwarf_Die child;

	if (!dwarf_hasattr(die, DW_AT_declaration))
		type->kind = dwarf_tag(die) == DW_TAG_union_type ? TYPE_UNION : TYPE_STRUCT;
	die_for_each_child(&child, die) {
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_variant_part)
			type->kind = TYPE_OPAQUE;
		else if (tag == DW_TAG_inheritance ||
			 (tag == DW_TAG_member && !dwarf_hasattr(&child, DW_AT_declaration)))
			add_member(types, &child, type, &members);
	}
	type->members = members.items;
	type->member_count = members.count;
	if (is_packed(type))
		type->alignment = 1;
	type->needs_address |= dwarf_class_needs_address(die);
	dwarf_class_recognise_text(die, type);
	recognise_go(types, die, type);
}

static void read_by_tag(struct dwarf_types *types, Dwarf_Die *die, struct type *type)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_base_type:
		read_base(types, die, type);
		break;
	case DW_TAG_unspecified_type:
		if (type->name && strstr(type->name, "nullptr"))
			read_pointer(types, die, type);
		break;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		read_pointer(types, die, type);
		break;
	case DW_TAG_subroutine_type: /* only Go has values of such a type */
		if (type->size == POINTER_SIZE)
			read_pointer(types, die, type);
		break;
	case DW_TAG_ptr_to_member_type:
		read_member_pointer(die, type);
		break;
	case DW_TAG_enumeration_type:
		read_enum(types, die, type);
		break;
	case DW_TAG_array_type:
		read_array(types, die, type);
		break;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		read_struct(types, die, type);
		break;
	default:
		break;
	}
}

/* For a struct without a name of its own: the typedef nearest to it. */
static const char *typedef_name(Dwarf_Die die)
{
	const char *name = NULL;
	Dwarf_Die peeled;

	for (size_t i = 0; i < DEEPEST_NESTING; i++) {
		if (dwarf_tag(&die) == DW_TAG_typedef)
			name = dwarf_diename(&die);
		if (dwarf_peel_type(&die, &peeled) || peeled.addr == die.addr ||
		    !die_reference(&die, DW_AT_type, &die))
			break;
	}
	return name;
}

const struct type *dwarf_types_read(struct dwarf_types *types, Dwarf_Die *entry)
{
	Dwarf_Die die;
	uint64_t alignment;

	if (!die_peel(entry, &die))
		return &void_type;

	const char *name = dwarf_diename(&die);
	uint64_t key = (uintptr_t)(name ? die.addr : entry->addr);
	const uint64_t *position = map_find(&types->by_entry, key);

	/* Only in damaged DWARF does a type hold itself, and then it is met unfinished. */
	if (position)
		return *position ? types->all.items[*position - 1] : &unknown_type;
	if (types->nesting >= DEEPEST_NESTING)
		return &unknown_type;

	struct type *type = new_type(types);
	size_t count = types->all.count;

	map_insert(&types->by_entry, key);
	type->name = name ?: typedef_name(*entry);
	die_number(&die, DW_AT_byte_size, &type->size);
	types->nesting++;
	read_by_tag(types, &die, type);
	types->nesting--;
	if (die_number(&die, DW_AT_alignment, &alignment))
		type->alignment = alignment;
	*map_insert(&types->by_entry, key) = count;
	return type;
}

const struct type *dwarf_types_of(struct dwarf_types *types, Dwarf_Die *owner)
{
	Dwarf_Die entry;

	if (die_reference(owner, DW_AT_type, &entry))
		return dwarf_types_read(types, &entry);
	return dwarf_hasattr_integrate(owner, DW_AT_type) ? &unknown_type : &void_type;
}

/* A pointer to single bytes is a buffer, of which the first says little. */
static bool is_number(const struct type *type)
{
	return type->kind == TYPE_BOOL || type->kind == TYPE_ENUM || type_is_float(type) ||
	       (type->kind == TYPE_INTEGER && type->size > 1);
}

/* The array makes it show in braces, as a struct behind a pointer does. */
static const struct type *array_of_one(struct dwarf_types *types, const struct type *element)
{
	struct type *array = xmalloc(sizeof(*array));

	*array = (struct type){ TYPE_ARRAY, .size = element->size, .alignment = element->alignment,
				.element = element };
	vec_push(&types->all, array);
	return array;
}

const struct type *dwarf_types_pointee_of(struct dwarf_types *types, Dwarf_Die *owner)
{
	Dwarf_Die pointer;

	if (dwarf_types_of(types, owner)->kind != TYPE_POINTER || !die_type(owner, &pointer))
		return NULL;

	const struct type *target = dwarf_types_of(types, &pointer);

	if (is_number(target))
		return array_of_one(types, target);
	if (target->kind != TYPE_STRUCT && target->kind != TYPE_UNION)
		return NULL;
	/* A FILE is a handle, although glibc's headers show its insides. */
	if (target->name && !strcmp(target->name, "_IO_FILE"))
		return NULL;
	/* So are Go's maps and channels, whose structs have names such as hchan<int>. */
	if (dwarf_hasattr(&pointer, GO_KIND_ATTRIBUTE) && target->name && strchr(target->name, '<'))
		return NULL;
	for (size_t i = 0; i < target->member_count; i++)
		if (!target->members[i].is_artificial)
			return target;
	return target->text.form ? target : NULL;
}

const struct type *dwarf_types_join(struct dwarf_types *types, const struct member *members,
				    size_t count)
{
	struct type *type = new_type(types);
	struct members own = {};

	type->kind = TYPE_STRUCT;
	for (size_t i = 0; i < count; i++) {
		vec_push(&own, members[i]);
		type->size = MAX(type->size, members[i].offset + members[i].type->size);
	}
	type->members = own.items;
	type->member_count = own.count;
	return type;
}

void dwarf_types_free(struct dwarf_types *types)
{
	vec_for_each(type, &types->all) {
		free((void *)(*type)->members);
		free((void *)(*type)->enumerators);
		free(*type);
	}
	vec_free(&types->all);
	map_free(&types->by_entry);
}
