/* sample_decoder: follows what each process maps, and turns its samples into stacks of functions.
 */
#pragma once

#include "binary/process/kernel_symbols.h"
#include "recorder/kernel/perf_record.h"
#include "recorder/sinks/catalog_writer.h"

struct sample_decoder;

/* `symbols` may be NULL, and stay the caller's. `directory` is --with-syms, or NULL. */
struct sample_decoder *sample_decoder_new(struct catalog_writer *catalog,
					  struct kernel_symbols *symbols, const char *directory);

/*
 * Adds what it knows by now of code that had no name, so the sinks must still be open. If many
 * samples stay unnamed, it returns how to get their names. Otherwise NULL.
 */
const char *sample_decoder_finish(struct sample_decoder *decoder);
void sample_decoder_free(struct sample_decoder *decoder);

/* For a process that ran before the kernel began to report on it. */
void sample_decoder_adopt(struct sample_decoder *decoder, uint32_t pid);

/* Takes note of any record. A process is forgotten when its last thread ends. */
void sample_decoder_follow(struct sample_decoder *decoder, const struct perf_record *record);
size_t sample_decoder_process_count(const struct sample_decoder *decoder);

/* Appends the payload of trace/sample.h. */
void sample_decoder_decode(struct sample_decoder *decoder, const struct perf_record *sample,
			   struct bytes *payload);

/* After the last sample: stores the source line and the inlined calls at each sampled address. */
void sample_decoder_store_lines(struct sample_decoder *decoder);
