#include "binary/dwarf/signature.h"

#include "binary/dwarf/convention.h"
#include "binary/dwarf/dwarf_types.h"
#include "binary/dwarf/go_signature.h"
#include "binary/dwarf/location.h"
#include "binary/dwarf/result_use.h"

#define LANGUAGE_C17 0x2c     /* newer than some dwarf.h */
#define CONVENTION_WIN64 0xc1 /* LLVM's */

struct signatures {
	struct elf_file *file;
	const struct symbols *symbols;
	struct debug_info *info;
	struct dwarf_types types;
	struct arch_decoder decoder;
	struct result_use *result_use; /* opened when first needed */
};

enum language {
	LANGUAGE_OTHER,
	LANGUAGE_C,
	LANGUAGE_CXX,
	LANGUAGE_RUST,
	LANGUAGE_GO,
	LANGUAGE_ASSEMBLY,
};

struct entries {
	Dwarf_Die *items;
	size_t count, capacity;
};

/* One function, while its signature is worked out. */
struct study {
	struct signatures *signatures;
	uint64_t address;
	Dwarf_Die die;
	enum language language;
	bool is_llvm, is_clone, is_exported, is_weak, is_optimised;
	uint64_t size; /* 0 if unknown */
	struct signature *signature;
	VEC(struct location) locations; /* one for each parameter */
};

struct signatures *signatures_open(struct elf_file *file, const struct symbols *symbols,
				   const char *directory)
{
	struct signatures *signatures = xcalloc(1, sizeof(*signatures));

	signatures->file = file;
	signatures->symbols = symbols;
	signatures->info = debug_info_open(file, directory);
	if (signatures->info && ARCH_HOST.open_decoder(&signatures->decoder))
		return signatures;
	debug_info_close(signatures->info);
	free(signatures);
	return NULL;
}

void signatures_close(struct signatures *signatures)
{
	if (!signatures)
		return;
	result_use_close(signatures->result_use);
	ARCH_HOST.close_decoder(&signatures->decoder);
	dwarf_types_free(&signatures->types);
	debug_info_close(signatures->info);
	free(signatures);
}

static enum language language_of(Dwarf_Die *unit)
{
	switch (dwarf_srclang(unit)) {
	case DW_LANG_C89:
	case DW_LANG_C:
	case DW_LANG_C99:
	case DW_LANG_C11:
	case LANGUAGE_C17:
	case DW_LANG_ObjC:
		return LANGUAGE_C;
	case DW_LANG_C_plus_plus:
	case DW_LANG_C_plus_plus_03:
	case DW_LANG_C_plus_plus_11:
	case DW_LANG_C_plus_plus_14:
	case DW_LANG_ObjC_plus_plus:
		return LANGUAGE_CXX;
	case DW_LANG_Rust:
		return LANGUAGE_RUST;
	case DW_LANG_Go:
		return LANGUAGE_GO;
	case DW_LANG_Mips_Assembler:
		return LANGUAGE_ASSEMBLY;
	default:
		return LANGUAGE_OTHER;
	}
}

static void identify(struct study *study)
{
	const struct symbol *symbol = symbols_find(study->signatures->symbols, study->address);
	const char *name = symbol ? symbol->name : "";
	Dwarf_Die unit;

	if (!dwarf_diecu(&study->die, &unit, NULL, NULL))
		return;
	study->language = language_of(&unit);
	study->is_llvm = strncmp(die_text(&unit, DW_AT_producer) ?: "", "GNU ", 4) != 0;
	study->is_exported = symbol && symbol->is_exported;
	study->is_weak = symbol && symbol->is_weak;
	study->size = symbol ? symbol->size : 0;
	/* With no symbol, it may be a clone unless it was never inlined or cloned. */
	study->is_clone = symbol ? strstr(name, ".isra") || strstr(name, ".constprop") ||
					   strstr(name, ".part") || strstr(name, ".specialized")
				 : dwarf_hasattr(&study->die, DW_AT_abstract_origin);
}

static void list_parameters(Dwarf_Die *function, struct entries *out)
{
	Dwarf_Die child, packed;

	die_for_each_child(&child, function) {
		if (dwarf_tag(&child) == DW_TAG_formal_parameter)
			vec_push(out, child);
		if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack)
			die_for_each_child(&packed, &child)
				vec_push(out, packed);
	}
}

static bool is_instance(Dwarf_Die die, const Dwarf_Die *declared)
{
	Dwarf_Attribute attribute;

	for (int i = 0; i < 4; i++)
		if (dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute), &die) &&
		    die.addr == declared->addr)
			return true;
	return false;
}

/* An instance of a function may list its parameters in any order, and leave some out. */
static void list_in_declared_order(Dwarf_Die *function, struct entries *out)
{
	auto_vec struct entries own = {}, declared = {};
	Dwarf_Attribute attribute;
	Dwarf_Die origin = *function;
	size_t matched = 0;

	list_parameters(function, &own);
	for (int i = 0; i < 4; i++)
		dwarf_formref_die(dwarf_attr(&origin, DW_AT_abstract_origin, &attribute), &origin);
	list_parameters(&origin, &declared);
	vec_for_each(parameter, &declared) {
		size_t before = out->count;

		vec_for_each(candidate, &own)
			if (out->count == before && is_instance(*candidate, parameter))
				vec_push(out, *candidate);
		matched += out->count - before;
		/* Only some variants of a constructor take the artificial ones after `this`. */
		if (out->count == before && (!before || !die_flag(parameter, DW_AT_artificial)))
			vec_push(out, *parameter);
	}
	if (matched < own.count) {
		vec_free(out);
		list_parameters(function, out);
	}
}

static void read_parameters(struct study *study)
{
	static const struct type promoted_float = { TYPE_FLOAT, .size = 8, .alignment = 8 };
	struct dwarf_types *types = &study->signatures->types;
	bool promotes = study->language == LANGUAGE_C && !die_flag(&study->die, DW_AT_prototyped);
	auto_vec struct entries entries = {};

	list_in_declared_order(&study->die, &entries);
	vec_for_each(entry, &entries) {
		struct parameter parameter = { .type = dwarf_types_of(types, entry),
					       .pointee = dwarf_types_pointee_of(types, entry) };
		struct location location = location_at_entry(&study->die, entry, study->address,
							     parameter.type->size ?: 1);

		if (promotes && parameter.type->kind == TYPE_FLOAT && parameter.type->size == 4) {
			parameter.type = &promoted_float;
			location.place.count = 0;
		}
		vec_push(&study->signature->parameters, parameter);
		vec_push(&study->locations, location);
	}
}

/* Unoptimised code keeps every parameter in memory: in its frame, or where the caller put it. */
static bool looks_optimised(struct study *study)
{
	size_t slots = 0;

	if (study->is_llvm && study->language != LANGUAGE_RUST)
		return die_flag(&study->die, DW_AT_call_all_calls) ||
		       die_flag(&study->die, DW_AT_GNU_all_call_sites);
	for (size_t i = 0; i < study->locations.count; i++) {
		const struct location *location = &study->locations.items[i];
		const struct type *type = study->signature->parameters.items[i].type;
		bool is_in_memory =
			location->kind == LOCATION_VARYING && type->size > 8 &&
			(!location->place.count || location->place.pieces->kind == PIECE_FRAME);

		if (location->kind != LOCATION_IN_FRAME && !is_in_memory && type->size)
			return true;
		slots += location->kind == LOCATION_IN_FRAME;
	}
	return !slots;
}

/* In optimised code a slot's first value need not be the argument, so only the caller's count. */
static void resolve_slots(struct study *study)
{
	struct cursor code = elf_file_bytes(study->signatures->file, study->address);
	struct abi_prologue prologue;

	abi_prologue_follow(&study->signatures->decoder, code.at, cursor_left(&code), &prologue);
	if (study->is_optimised)
		prologue.store_count = 0;
	for (size_t i = 0; i < study->locations.count; i++) {
		struct location *slot = &study->locations.items[i];
		bool is_indirect = slot->place.is_indirect;
		uint64_t size = is_indirect ? 8 : study->signature->parameters.items[i].type->size;

		if (slot->kind != LOCATION_IN_FRAME)
			continue;
		slot->likely_place =
			abi_prologue_origin(&prologue, slot->base_register, slot->offset, size);
		slot->likely_place.is_indirect = is_indirect;
		if (!study->is_optimised || slot->base_register != ARCH_STACK_REGISTER)
			slot->place = slot->likely_place;
	}
}

/* Whether the code takes a value from somewhere else than the convention says. */
static bool contradicts(const struct place *observed, const struct place *expected)
{
	const struct piece *seen = observed->pieces;

	if (!observed->count || expected->is_indirect || observed->is_indirect ||
	    seen->kind == PIECE_CONSTANT || seen->kind == PIECE_ADDRESS)
		return false;
	for (const struct piece *piece = expected->pieces;
	     piece < expected->pieces + expected->count; piece++)
		if (piece->at == seen->at)
			return piece->kind != seen->kind || piece->number != seen->number ||
			       piece->value != seen->value;
	return false;
}

static bool follows(struct study *study, uint64_t wanted)
{
	uint64_t convention = DW_CC_normal;

	die_number(&study->die, DW_AT_calling_convention, &convention);
	return (study->language == LANGUAGE_C || study->language == LANGUAGE_CXX) &&
	       convention == wanted;
}

/* Whether a struct is packed may show only in where the function finds it on the stack. */
static struct place next_argument(struct convention *convention, const struct type *type,
				  const struct location *location)
{
	const struct place *seen =
		location->place.count ? &location->place : &location->likely_place;
	struct convention other = *convention;
	struct place place = convention_argument(convention, type);
	struct type realigned = *type;

	if ((type->kind != TYPE_STRUCT && type->kind != TYPE_UNION) || !contradicts(seen, &place))
		return place;
	realigned.alignment = type->alignment > 8 ? 1 : 16;

	struct place other_place = convention_argument(&other, &realigned);

	if (contradicts(seen, &other_place))
		return place;
	*convention = other;
	return other_place;
}

/* Whether no instruction names any byte of a parameter's slot. */
static bool is_untouched(const struct study *study, const struct location *slot, uint64_t size)
{
	struct cursor code = elf_file_bytes(study->signatures->file, study->address);
	struct arch_instruction instruction;

	code = cursor_slice(&code, study->size);
	for (; ARCH_HOST.skim(code.at, cursor_left(&code), 0, &instruction);
	     cursor_take(&code, instruction.size)) {
		int64_t offset = instruction.traits & TRAIT_USES_FRAME
					 ? instruction.frame_offset
					 : (int32_t)instruction.constant;

		if ((uint64_t)offset - (uint64_t)slot->offset < size)
			return false;
	}
	return study->size && !cursor_left(&code);
}

/* LLVM drops a local function's unused parameter, and lets callers of others pass rubbish. */
static bool may_be_rubbish(const struct study *study, const struct location *location,
			   const struct parameter *parameter)
{
	if (!study->is_llvm || !study->is_optimised || study->is_weak)
		return false;
	if (location->kind == LOCATION_IN_FRAME && parameter->place.count &&
	    parameter->place.pieces->kind == PIECE_FRAME)
		return is_untouched(study, location, parameter->type->size);
	return location->kind == LOCATION_NONE || location->kind == LOCATION_CONSTANT;
}

/* False if the function turns out to follow another convention, as one declared ms_abi does. */
static bool place_by_convention(struct study *study, struct convention *convention)
{
	for (size_t i = 0; i < study->locations.count; i++) {
		struct parameter *parameter = &study->signature->parameters.items[i];
		const struct location *location = &study->locations.items[i];

		parameter->place = next_argument(convention, parameter->type, location);

		bool looks_dropped = may_be_rubbish(study, location, parameter);

		convention->is_lost |= looks_dropped && !study->is_exported;
		if (!convention->is_lost && contradicts(&location->place, &parameter->place))
			return false;
		if (looks_dropped && location->kind == LOCATION_IN_FRAME)
			parameter->place = (struct place){};
		else if (looks_dropped || convention->is_lost)
			parameter->place = location->place;
	}
	return true;
}

static bool declares_result(void *context, uint64_t address)
{
	struct signatures *signatures = context;
	Dwarf_Die function;

	return debug_info_function(signatures->info, address, &function) &&
	       dwarf_hasattr_integrate(&function, DW_AT_type);
}

static bool keeps_result(struct study *study)
{
	struct signatures *signatures = study->signatures;
	const struct place *place = &study->signature->result.place;

	if (!place->count ||
	    (!study->is_clone && (!study->is_llvm || !study->is_optimised || study->is_exported)))
		return true;
	if (!signatures->result_use)
		signatures->result_use = result_use_open(signatures->file, signatures->symbols,
							 &signatures->decoder);
	/* LLVM may also return only those members that are used, so each needs its proof. */
	for (size_t i = 0; i < place->count; i++)
		if (!result_use_proves(signatures->result_use, study->address, &place->pieces[i],
				       declares_result, signatures))
			return false;
	return true;
}

static void place_values(struct study *study)
{
	struct parameter *result = &study->signature->result;
	struct convention convention = {};
	bool is_c = follows(study, DW_CC_normal);
	bool is_scalar = result->type->size <= 8 && !result->type->member_count;

	if (is_c || (is_scalar && follows(study, CONVENTION_WIN64)))
		result->place = convention_result(&convention, result->type);
	else if (study->language == LANGUAGE_RUST)
		result->place = convention_rust_result(result->type);
	if (!is_c || study->is_clone || !place_by_convention(study, &convention)) {
		for (size_t i = 0; i < study->locations.count; i++)
			study->signature->parameters.items[i].place =
				study->locations.items[i].place;
		/* Other conventions agree on where a scalar is returned. */
		if (is_c && !study->is_clone && result->type->size > 8)
			result->place = (struct place){};
	}
	if (!keeps_result(study))
		result->place = (struct place){};
}

static void read_go(struct study *study)
{
	auto_vec struct entries entries = {};

	list_in_declared_order(&study->die, &entries);
	go_signature_read(&study->signatures->types, &study->die, study->address, entries.items,
			  entries.count, study->signature);
}

bool signatures_find(struct signatures *signatures, uint64_t address, struct signature *out)
{
	struct study study = { .signatures = signatures, .address = address, .signature = out };

	*out = (struct signature){};
	if (!debug_info_function(signatures->info, address, &study.die))
		return false;
	identify(&study);
	if (study.language == LANGUAGE_ASSEMBLY)
		return false;
	out->result.type = dwarf_types_of(&signatures->types, &study.die);
	out->result.pointee = dwarf_types_pointee_of(&signatures->types, &study.die);
	if (study.language == LANGUAGE_GO) {
		read_go(&study);
	} else {
		read_parameters(&study);
		study.is_optimised = looks_optimised(&study);
		resolve_slots(&study);
		place_values(&study);
	}
	vec_free(&study.locations);
	return true;
}

const struct type *signatures_find_enum(struct signatures *signatures, const char *name,
					uint64_t near)
{
	Dwarf_Die entry;

	if (!debug_info_enum(signatures->info, name, near, &entry))
		return NULL;
	return dwarf_types_read(&signatures->types, &entry);
}
