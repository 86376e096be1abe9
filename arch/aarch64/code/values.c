/*
 * values: what a register holds at a call, for code built with -fno-plt.
 *
 * Such code loads a GOT slot and calls the register, with anything in between. The call may be
 * redirected only if every path to it brings the same slot's value.
 */
#include "arch/aarch64/code/code.h"

#define MOST_PLACES 32
#define CALL_CLOBBERS ((A64_BIT(A64_X19) - 1) | A64_BIT(A64_LR))

struct function {
	const uint8_t *code;
	size_t size;
	uint64_t address;
};

struct places {
	size_t offsets[MOST_PLACES];
	size_t count;
};

static bool add_place(struct places *places, size_t offset)
{
	for (size_t i = 0; i < places->count; i++)
		if (places->offsets[i] == offset)
			return true;
	if (places->count == MOST_PLACES)
		return false;
	places->offsets[places->count++] = offset;
	return true;
}

static bool changes(uint32_t word, unsigned number)
{
	uint64_t clobbered = arch_flow_is_call(a64_flow_of(word)) ? CALL_CLOBBERS : 0;

	return (a64_effects_of(word).writes | clobbered) & A64_BIT(number);
}

/* Goes back from `at`, as far as the code runs straight and leaves the register alone. */
static size_t start_of_run(const struct function *function, size_t at, unsigned number)
{
	for (; at; at -= A64_SIZE) {
		uint32_t word = a64_word(function->code + at - A64_SIZE);

		if (changes(word, number) || arch_flow_ends(a64_flow_of(word)))
			break;
	}
	return at;
}

/* Adds the branches that lead into [start, end]. Returns how many, or 0 if they do not fit. */
static size_t add_branches_into(const struct function *function, size_t start, size_t end,
				struct places *places, bool *fits)
{
	size_t count = 0;

	for (size_t at = 0; at + A64_SIZE <= function->size; at += A64_SIZE) {
		uint32_t word = a64_word(function->code + at);
		struct a64_field field = a64_branch_field(word);

		if (field.count && a64_target(word, at, field) - start <= end - start) {
			*fits &= add_place(places, at);
			count++;
		}
	}
	return count;
}

/* Every instruction from which the register's value at `at` may come. False if unknown. */
static bool find_sources(const struct function *function, size_t at, unsigned number,
			 struct places *sources)
{
	struct places ends = { { at }, 1 };
	bool fits = true;

	for (size_t i = 0; fits && i < ends.count; i++) {
		size_t start = start_of_run(function, ends.offsets[i], number);

		if (!start)
			return false;

		size_t branches = add_branches_into(function, start, ends.offsets[i], &ends, &fits);

		if (changes(a64_word(function->code + start - A64_SIZE), number))
			fits &= add_place(sources, start - A64_SIZE);
		else if (!branches)
			return false; /* an exception's landing pad */
	}
	return fits && sources->count;
}

static bool is_copy(uint32_t word)
{
	return (word & 0xffe0ffe0) == 0xaa0003e0;
}

enum value_kind {
	VALUE_PAGE,
	VALUE_LOADED, /* from the address that stands for it */
};

/* 0 unless all paths agree. */
static uint64_t value_at(const struct function *function, size_t at, unsigned number,
			 enum value_kind kind, unsigned depth)
{
	struct places sources = {};
	uint64_t agreed = 0;

	if (!depth || !find_sources(function, at, number, &sources))
		return 0;
	for (size_t i = 0; i < sources.count; i++) {
		size_t source = sources.offsets[i];
		uint32_t word = a64_word(function->code + source);
		uint64_t value = 0;

		if (is_copy(word)) {
			value = value_at(function, source, a64_rm(word), kind, depth - 1);
		} else if (kind == VALUE_PAGE && a64_is_adrp(word)) {
			value = a64_address_taken(word, function->address + source);
		} else if (kind == VALUE_LOADED && a64_is_ldr(word)) {
			value = value_at(function, source, a64_rn(word), VALUE_PAGE, depth - 1);
			value += value ? a64_ldr_offset(word) : 0;
		}
		if (!value || (agreed && value != agreed))
			return 0;
		agreed = value;
	}
	return agreed;
}

/* Compilers leave a function through x16 or x17, or through a pointer that they have just loaded.
 */
static bool has_jump_table(const struct function *function)
{
	for (size_t at = 0; at + A64_SIZE <= function->size; at += A64_SIZE) {
		uint32_t word = a64_word(function->code + at);

		if (a64_flow_of(word) != FLOW_INDIRECT_JUMP)
			continue;

		size_t start = start_of_run(function, at, a64_rn(word));
		uint32_t source = start ? a64_word(function->code + start - A64_SIZE) : 0;

		if (!a64_is_ldr(source) && !(is_copy(source) && a64_rd(source) / 2 == A64_X16 / 2))
			return true;
	}
	return false;
}

/* Most indirect calls are virtual ones, which the nearest instructions tell apart. */
static bool is_plainly_no_slot(const struct function *function, size_t at, unsigned number)
{
	for (int loads = 0; loads < 2; loads++) {
		size_t start = start_of_run(function, at, number);
		uint32_t word = start ? a64_word(function->code + start - A64_SIZE) : A64_NOP;

		if (is_copy(word) || a64_is_adrp(word) || arch_flow_ends(a64_flow_of(word)))
			return false;
		if (!a64_is_ldr(word))
			break;
		at = start - A64_SIZE;
		number = a64_rn(word);
	}
	return true;
}

uint64_t a64_slot_in_register(const uint8_t *code, size_t size, uint64_t address, size_t at)
{
	const struct function function = { code, size, address };
	uint32_t word = a64_word(code + at), bare = word & ~(A64_SP << 5);

	if ((bare != A64_BR && bare != A64_BLR) || is_plainly_no_slot(&function, at, a64_rn(word)))
		return 0;

	uint64_t slot = value_at(&function, at, a64_rn(word), VALUE_LOADED, 4);

	/* A table may lead anywhere, with anything in the register. */
	return slot && !has_jump_table(&function) ? slot : 0;
}
