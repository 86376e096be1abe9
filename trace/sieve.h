/*
 * sieve: the first stage of the filter, for one thread: -t, -C, -Z, --no-libcall and their actions.
 *
 * It holds an entry back until the call proves long enough, or calls something that is kept. It
 * needs nothing from other threads, and what it passes on keeps its order. Depths are neither
 * read nor mended: the gate does that.
 */
#pragma once

#include "trace/filter_rules.h"
#include "trace/record.h"

struct sieve;

/* If not, a sieve would pass every record on at once. */
bool sieve_is_needed(const struct filter_rules *rules);

struct sieve *sieve_new(const struct filter_rules *rules, record_sink *sink, void *context);
void sieve_free(struct sieve *sieve);

void sieve_feed(struct sieve *sieve, const struct record *records, size_t count);

/* As filter_leeway(). */
uint64_t sieve_leeway(const struct sieve *sieve);

/* The thread's records have ended. A call that is still open counts as long enough. */
void sieve_flush(struct sieve *sieve);

/* The functions that are open, kept or not, outermost first. */
size_t sieve_open_count(const struct sieve *sieve);
uint32_t sieve_open_function(const struct sieve *sieve, size_t index);

/* From now on a RECORD_DROPPED precedes each record that follows dropped calls. */
void sieve_tell_of_drops(struct sieve *sieve);

/* Counts records that never reached the sieve, because they would all have been dropped. */
void sieve_add_drops(struct sieve *sieve, uint64_t count);
