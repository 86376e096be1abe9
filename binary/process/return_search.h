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
