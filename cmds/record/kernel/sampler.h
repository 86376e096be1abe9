/* sampler: follows what each process maps, and turns its samples into stacks of functions. */
#pragma once

#include "binary/kernel_symbols.h"
#include "cmds/record/kernel/perf_record.h"
#include "cmds/record/ledger.h"

struct sampler;

/* `symbols` may be NULL, and stay the caller's. `directory` is --with-syms, or NULL. */
struct sampler *sampler_new(struct ledger *ledger, struct kernel_symbols *symbols,
			    const char *directory);
void sampler_free(struct sampler *sampler);

/* For a process that ran before the kernel began to report on it. */
void sampler_adopt(struct sampler *sampler, uint32_t pid);

/* Takes note of any record. A process is forgotten when its last thread ends. */
void sampler_follow(struct sampler *sampler, const struct perf_record *record);
size_t sampler_process_count(const struct sampler *sampler);

/* Appends the payload of trace/sample.h. */
void sampler_decode(struct sampler *sampler, const struct perf_record *sample,
		    struct bytes *payload);
