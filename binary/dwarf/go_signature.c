#include "binary/dwarf/go_signature.h"

#include <ctype.h>

#include "binary/dwarf/convention.h"
#include "binary/dwarf/location.h"

#define WORD 8

/* Some versions list a result twice. */
static bool is_repeated(Dwarf_Die *entries, size_t index)
{
	const char *name = die_text(&entries[index], DW_AT_name);

	for (size_t i = 0; name && strcmp(name, "_") != 0 && i < index; i++)
		if (!strcmp(die_text(&entries[i], DW_AT_name) ?: "", name))
			return true;
	return false;
}

/* Several results are shown as the members of one struct. */
static struct parameter join_results(struct dwarf_types *types, const struct parameter *results,
				     size_t count)
{
	auto_vec VEC(struct member) members = {};
	struct place place = {};
	uint64_t offset = 0;

	for (size_t i = 0; i < count; i++) {
		vec_push(&members, { .type = results[i].type, .offset = offset });
		for (size_t k = 0; k < results[i].place.count; k++) {
			struct piece piece = results[i].place.pieces[k];

			piece.at += offset;
			place_add(&place, piece);
		}
		offset = align_up(offset + results[i].type->size, WORD);
	}
	return (struct parameter){ dwarf_types_join(types, members.items, count), .place = place };
}

/* Code that several types share gets a dictionary, which its closures do not. */
static bool has_dictionary(const char *name)
{
	static const char *const closures[] = { ".func", ".gowrap", ".deferwrap", "-range" };
	const char *rest = strrchr(name, ']');

	for (size_t i = 0; rest && i < ARRAY_SIZE(closures); i++)
		for (const char *at = rest; (at = strstr(at + 1, closures[i]));)
			if (isdigit((unsigned char)at[strlen(closures[i])]))
				return false;
	return rest && strstr(name, "go.shape.");
}

/* The index of the parameter that it precedes. It follows a receiver since Go 1.20. */
static size_t place_of_dictionary(Dwarf_Die *function)
{
	const char *name = die_text(function, DW_AT_name) ?: "", *producer = NULL;
	Dwarf_Die unit;

	if (!has_dictionary(name))
		return SIZE_MAX;
	if (dwarf_diecu(function, &unit, NULL, NULL))
		producer = die_text(&unit, DW_AT_producer);
	return strrchr(name, ']')[1] &&
	       !(producer && (strstr(producer, "go1.18") || strstr(producer, "go1.19")));
}

/* Whether DWARF says that a parameter arrives in another register. */
static bool contradicts(const struct place *seen, const struct place *expected)
{
	for (size_t i = 0; i < seen->count; i++)
		for (size_t k = 0; seen->pieces[i].kind <= PIECE_VECTOR && k < expected->count; k++)
			if (expected->pieces[k].at == seen->pieces[i].at &&
			    (expected->pieces[k].kind != seen->pieces[i].kind ||
			     expected->pieces[k].number != seen->pieces[i].number))
				return true;
	return false;
}

/* `seen` has DWARF's place of each. A dictionary comes before the parameter at that index. */
static bool place_parameters(struct signature *signature, const struct place *seen,
			     size_t dictionary, struct convention *convention)
{
	static const struct type pointer = { TYPE_POINTER, .size = WORD, .alignment = WORD };
	bool agrees = true;

	*convention = (struct convention){};
	for (size_t i = 0; i < signature->parameters.count; i++) {
		struct parameter *parameter = &signature->parameters.items[i];

		if (i == dictionary)
			convention_go_value(convention, &pointer);
		parameter->place = convention_go_value(convention, parameter->type);
		agrees &= !contradicts(&seen[i], &parameter->place);
	}
	return agrees;
}

/* Older versions list no parameter that has no name, which shifts the later ones. */
static struct convention place_all(struct signature *signature, const struct place *seen,
				   Dwarf_Die *function)
{
	struct convention convention;

	if (!place_parameters(signature, seen, place_of_dictionary(function), &convention))
		for (size_t i = 0; i < signature->parameters.count; i++)
			signature->parameters.items[i].place = seen[i];
	return convention;
}

void go_signature_read(struct dwarf_types *types, Dwarf_Die *function, uint64_t address,
		       Dwarf_Die *entries, size_t count, struct signature *out)
{
	auto_vec VEC(struct parameter) results = {};
	auto_vec VEC(struct place) seen = {};

	vec_reserve(&seen, count);
	for (size_t i = 0; i < count; i++) {
		struct parameter value = { dwarf_types_of(types, &entries[i]),
					   .pointee = dwarf_types_pointee_of(types, &entries[i]) };

		if (is_repeated(entries, i) ||
		    !strcmp(die_text(&entries[i], DW_AT_name) ?: "", ".dict"))
			continue;
		if (die_flag(&entries[i], DW_AT_variable_parameter)) {
			vec_push(&results, value);
			continue;
		}
		vec_push(&out->parameters, value);
		vec_push(&seen,
			 location_at_entry(function, &entries[i], address, value.type->size ?: 1)
				 .place);
	}

	struct convention convention = place_all(out, seen.items, function);

	convention.call = (struct abi_call){ .stack = align_up(convention.call.stack, WORD) };
	vec_for_each(result, &results)
		result->place = convention_go_value(&convention, result->type);
	if (results.count)
		out->result = results.count > 1 ? join_results(types, results.items, results.count)
						: results.items[0];
}
