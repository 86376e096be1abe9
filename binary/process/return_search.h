/*
 * return_search: unwinds a frame whose code has no unwind table, as musl's has not.
 *
 * It follows the code to a return, and adds up what that pops. The result is a guess, though one
 * that has to lead to the end of a call. Only for a CPU whose calls push the return address.
 */
#pragma once

#include "binary/elf/unwind_rules.h"
#include "binary/process/address_space.h"

/* Makes the state the caller's. If it returns false, the state is as it was. */
bool return_search_step(const struct address_space *space, struct unwind_state *state);

/* Where the ABI puts a return address. Only a call that the compiler sees through may differ. */
static inline bool return_search_is_aligned(uint64_t place)
{
	return place % 16 == 8;
}

/*
 * Like return_search_step(), for a function that never returns, such as abort(). It takes the
 * nearest word on the stack that may be the return address, which is a weaker guess.
 */
bool return_search_scan(const struct address_space *space, struct unwind_state *state);
