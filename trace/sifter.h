/* sifter: a task's records as they leave the filter's first stage, a batch at a time. */
#pragma once

#include "trace/filter_rules.h"
#include "trace/task_reader.h"

struct sifter;

/* `rules` may be NULL. With `tells_of_drops`, there are records of kind RECORD_DROPPED too. */
struct sifter *sifter_open(const struct recording *recording, struct task_slice slice,
			   const struct filter_rules *rules, bool tells_of_drops,
			   struct unpacker *unpacker);
void sifter_close(struct sifter *sifter);

/* False at the end. The batch, which may be empty, is valid until the next call. */
bool sifter_read(struct sifter *sifter, const struct record **records, size_t *count);

const struct task_reader *sifter_reader(const struct sifter *sifter);
