/*
 * changes: lists the changes to a module's code that make its functions reach their stubs.
 *
 * It writes no code. The lists are for a transaction (wire/transaction.h), which runs here or in
 * the recorder.
 */
#pragma once

#include "libmcount/patch/patcher.h"

/* Gives up each patch that is unsafe in code that has run already. */
void changes_skip_unsafe(struct patcher *patcher);

/* Fills the module's `changes`. False, with the failure reported, if there is no memory. */
bool changes_list(struct patcher *patcher);

/* Adds a struct code_move for each instruction that the module's changes take away. */
void changes_list_moves(const struct process_module *module, struct buffer *moves);

/* Adds the changes that belong to the functions with these ids. */
void changes_list_unpatching(const struct process_module *module, const uint32_t *ids, size_t count,
			     struct buffer *changes);

/* Adds the changes to revert: all but the taps that let an unwinder pass slots. */
void changes_list_withdrawals(struct process_module *module, struct buffer *changes);
