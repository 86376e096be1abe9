#include "arch/abi_origin.h"

uint16_t origin_in_frame(const struct abi_prologue *prologue, int64_t offset, bool latest)
{
	for (size_t i = 0; i < prologue->store_count; i++) {
		const struct abi_store *store =
			&prologue->stores[latest ? prologue->store_count - 1 - i : i];

		if (offset >= store->offset && offset < store->offset + store->size)
			return store->origins[offset - store->offset];
	}
	if (offset >= ARCH_CALL_PUSHES && offset <= UINT16_MAX - FIRST_STACK_ORIGIN)
		return (uint16_t)(FIRST_STACK_ORIGIN + offset);
	return 0;
}

void origin_add_store(struct abi_prologue *prologue, struct abi_store store, int source)
{
	/* In the caller's frame, only a register that goes straight to its home is an arrival. */
	if (store.offset >= 0 &&
	    (source == NO_REGISTER || store.origins[0] != register_origin(source, 0)))
		return;
	if (prologue->store_count < ARRAY_SIZE(prologue->stores))
		prologue->stores[prologue->store_count++] = store;
}

static bool piece_of_origin(uint16_t origin, struct piece *out)
{
	int number = (origin - FIRST_REGISTER_ORIGIN) / REGISTER_BYTES;
	int byte = origin % REGISTER_BYTES;

	if (origin >= FIRST_STACK_ORIGIN)
		*out = (struct piece){ PIECE_FRAME, ARCH_STACK_REGISTER,
				       .value = origin - FIRST_STACK_ORIGIN };
	else if (origin && number >= VECTORS)
		*out = (struct piece){ PIECE_VECTOR, (uint32_t)(number - VECTORS), .value = byte };
	else
		return origin && !byte && abi_register_numbered((unsigned)number, out);
	return true;
}

struct place abi_prologue_origin(const struct abi_prologue *prologue, int base_register,
				 int64_t offset, uint64_t size)
{
	struct place place = {};

	if (base_register == ABI_FRAME_ADDRESS)
		offset += ARCH_CALL_PUSHES;
	else if (base_register == ARCH_STACK_REGISTER)
		offset += prologue->stack_pointer;
	else if (base_register == ARCH_FRAME_REGISTER && prologue->has_frame_pointer)
		offset += prologue->frame_pointer;
	else
		return place;
	size = MIN(size, FIRST_STACK_ORIGIN);
	for (uint64_t at = 0, run; at < size; at += run) {
		uint16_t origin = origin_in_frame(prologue, offset + (int64_t)at, false);
		uint64_t longest = origin >= FIRST_STACK_ORIGIN
					   ? size
					   : (uint64_t)(REGISTER_BYTES - origin % REGISTER_BYTES);
		struct piece piece;

		for (run = 1; run < MIN(longest, size - at); run++)
			if (origin_in_frame(prologue, offset + (int64_t)(at + run), false) !=
			    origin + run)
				break;
		if (!piece_of_origin(origin, &piece))
			continue;
		piece.at = at;
		piece.size = run;
		place_add(&place, piece);
	}
	return place;
}
