/*
 * filtered_reader: reads one task's records through the duration filter, a batch at a time.
 *
 * The records stay strictly nested and in time order. Only slice_walk.c uses it.
 */
#pragma once

#include "trace/filter/filter_rules.h"
#include "trace/format/task_reader.h"

struct filtered_reader;

/* `rules` may be NULL. With `tells_of_drops`, there are records of kind RECORD_DROPPED too. */
struct filtered_reader *filtered_reader_open(const struct recording *recording,
					     struct task_slice slice,
					     const struct filter_rules *rules, bool tells_of_drops,
					     struct unpacker *unpacker);
void filtered_reader_close(struct filtered_reader *filtered);

/* False at the end. The batch, which may be empty, is valid until the next call. */
bool filtered_reader_read(struct filtered_reader *filtered, const struct record **records,
			  size_t *count);

const struct task_reader *filtered_reader_reader(const struct filtered_reader *filtered);
