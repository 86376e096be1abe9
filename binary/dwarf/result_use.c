#include "binary/dwarf/result_use.h"

#include <elf.h>

#include "utils/map.h"
#include "utils/sort.h"
#include "utils/vec.h"

enum {
	MOST_TRANSFERS_TRIED = 64,
};

struct transfer {
	uint64_t target, next;
	bool is_call;
};

struct result_use {
	struct elf_file *file;
	const struct symbols *symbols;
	struct arch_decoder *decoder;
	struct map functions;
	VEC(struct transfer) transfers; /* by target */
};

struct question {
	struct result_use *use;
	const struct piece *result;
	result_declared *is_declared;
	void *context;
	size_t tried;
};

static void add_transfer(void *context, uint64_t target, uint64_t next, bool is_call)
{
	struct result_use *use = context;

	if (map_find(&use->functions, target))
		vec_push(&use->transfers, (struct transfer){ target, next, is_call });
}

struct result_use *result_use_open(struct elf_file *file, const struct symbols *symbols,
				   struct arch_decoder *decoder)
{
	const struct elf_facts *facts = elf_file_facts(file);
	struct result_use *use = xcalloc(1, sizeof(*use));

	*use = (struct result_use){ .file = file, .symbols = symbols, .decoder = decoder };
	for (size_t i = 0; i < symbols->count; i++)
		if (symbols->items[i].is_function)
			map_insert(&use->functions, symbols->items[i].address);
	for (size_t i = 0; i < facts->segment_count; i++) {
		struct cursor code = elf_file_bytes(file, facts->segments[i].address);

		if (facts->segments[i].flags & PF_X)
			abi_visit_transfers(code.at, cursor_left(&code), facts->segments[i].address,
					    add_transfer, use);
	}
	map_free(&use->functions);
	sort_by_leading_key(use->transfers.items, use->transfers.count, sizeof(struct transfer));
	return use;
}

void result_use_close(struct result_use *use)
{
	if (use)
		vec_free(&use->transfers);
	free(use);
}

static struct cursor code_of(const struct result_use *use, const struct symbol *function)
{
	struct cursor code = elf_file_bytes(use->file, function->address);

	return cursor_over(code.at, MIN(cursor_left(&code), function->size));
}

static bool is_used(struct question *question, const struct symbol *function);

static bool is_used_after(struct question *question, const struct transfer *transfer)
{
	struct result_use *use = question->use;
	const struct symbol *caller = symbols_find(use->symbols, transfer->next - 1);
	enum abi_use found = ABI_PASSED_ON;

	if (!caller)
		return false;
	if (transfer->is_call) {
		struct cursor code = code_of(use, caller);

		found = abi_result_use(use->decoder, code.at, cursor_left(&code),
				       transfer->next - caller->address, question->result);
	}
	if (found != ABI_PASSED_ON)
		return found == ABI_USED;
	return caller->address != transfer->target &&
	       question->is_declared(question->context, caller->address) &&
	       (caller->is_exported || is_used(question, caller));
}

static bool is_used(struct question *question, const struct symbol *function)
{
	const struct transfer *all = question->use->transfers.items;
	size_t end = sort_count_up_to(all, question->use->transfers.count, sizeof(*all),
				      function->address);

	for (; end && all[end - 1].target == function->address; end--)
		if (question->tried++ < MOST_TRANSFERS_TRIED &&
		    is_used_after(question, &all[end - 1]))
			return true;
	return false;
}

bool result_use_proves(struct result_use *use, uint64_t function, const struct piece *result,
		       result_declared *is_declared, void *context)
{
	struct question question = { use, result, is_declared, context, 0 };
	const struct symbol *symbol = symbols_find(use->symbols, function);

	if (!symbol)
		return false;

	struct cursor code = code_of(use, symbol);

	/* A caller may keep a value of its own in a register that it knows to be left alone. */
	return abi_may_change(use->decoder, code.at, cursor_left(&code), result) &&
	       is_used(&question, symbol);
}
