/*
 * short_calls: passes over short calls in a chunk without decoding them. Only task_reader uses it.
 *
 * If a stretch of records lasts less than some time, so does every call that both starts and ends
 * in it. Such a stretch reduces to its exits of earlier calls and its entries of later ones. They
 * are found from sums over blocks of records, at a tenth of the cost of decoding and filtering.
 *
 * A stretch holds only plain calls and returns, and passes every check that chunk_decode() makes.
 * Anything else, damage included, is left for chunk_decode().
 */
#pragma once

#include "trace/format/chunk.h"

#define SHORT_CALLS_BLOCK 64 /* records */

struct records {
	struct record *items;
	size_t count, capacity;
};

/*
 * Advances the decoder and the stack over one stretch that lasts less than `shortest`. Appends the
 * records that remain of it, with a RECORD_DROPPED in place of each run of the others. It does
 * nothing unless at least the next SHORT_CALLS_BLOCK records form such a stretch.
 */
void short_calls_skip(struct chunk_decoder *decoder, const struct catalog *catalog,
		      struct open_functions *stack, uint64_t shortest, struct records *out);
