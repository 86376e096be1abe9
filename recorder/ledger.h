/*
 * ledger: what the recording says besides calls, and the ids by which calls refer to it.
 *
 * Plans number every hooked function. Only those that are called enter the recording, under ids of
 * their own, which so stay small.
 */
#pragma once

#include "analysis/relay.h"
#include "binary/elf/code_file.h"
#include "patch/module_file.h"
#include "recorder/events/cull.h"
#include "recorder/scripting.h"
#include "recorder/values/arguments.h"
#include "trace/filter/filter.h"
#include "trace/format/store_writer.h"

#define NOT_STORED UINT32_MAX

struct hooked_function {
	struct module_file *module;
	const char *symbol;  /* mangled, or "" */
	const char *library; /* where a library call leads, or ""; NULL for any other function */
	const struct capture_plan *capture;
	uint64_t address;
	uint32_t size;
	bool has_failed;
	bool is_indispensable; /* its hook cannot be skipped */
};

struct ledger {
	struct store_writer *store;
	struct relay *relay; /* or NULL. It gets the records in place of the store */
	struct filter_rules *rules;
	struct filter_switches *switches;
	struct arguments *arguments;
	enum demangle_style style;
	bool filters; /* some record may be dropped */
	bool has_snapshot_triggers, wants_snapshot;

	VEC(struct hooked_function) functions;     /* by the id in events; 0 is no function */
	VEC(uint32_t) stored_ids;                  /* likewise */
	VEC(const struct plain_numbers *) numbers; /* likewise, but only as far as there are any */
	uint32_t stored_count, task_count, session_count;
	struct map module_ids, named_ids; /* by a hash; from 1 */
	VEC(char *) event_names;
	VEC(struct source_lines *) sources; /* by module, while filters need them */

	struct scripting scripting;
	struct cull cull;
	size_t selected_count, left_out_count;
	char *first_left_out;
	struct map gaps_told;
	VEC(char *) notices; /* for the end, when the program has had its say */
};

/* The caller has filled in the first group of fields, which stay its own. */
void ledger_start(struct ledger *ledger);

/* Stores the source lines of what ran, and gives the notices. */
void ledger_finish(struct ledger *ledger);
void ledger_free(struct ledger *ledger);

void ledger_fact(struct ledger *ledger, const char *key, const char *format, ...) PRINTF_LIKE(3, 4);

/* Something that the trace lacks, as a sentence. The same one is told once. */
void ledger_gap(struct ledger *ledger, uint64_t count, const char *format, ...) PRINTF_LIKE(3, 4);

void ledger_add_module(struct ledger *ledger, struct module_file *module);

/* Returns its id for events, or 0 when there are too many. */
uint32_t ledger_add_function(struct ledger *ledger, const struct hooked_function *function);
void ledger_leave_out(struct ledger *ledger, const struct hooked_function *function,
		      const char *reason);

/* Adds the other names by which the user may mean it, as they are shown. */
void ledger_list_aliases(const struct ledger *ledger, const struct hooked_function *function,
			 struct words *out);

/* Counts a function as a match for the filters, whether or not it will be called. */
void ledger_offer_to_filters(struct ledger *ledger, const struct hooked_function *function);

/* Takes them in the place of its rules, which the caller frees, and filters from now on. */
void ledger_adopt_rules(struct ledger *ledger, struct filter_rules *rules);

uint32_t ledger_store_function(struct ledger *ledger, uint32_t id);

/* The id in the recording of a function that is not hooked: a sampled one, or the kernel's. */
uint32_t ledger_named_function(struct ledger *ledger, const struct named_code *code);
uint32_t ledger_event_type(struct ledger *ledger, const char *name);

static inline bool ledger_knows(const struct ledger *ledger, uint32_t id)
{
	return id && id < ledger->functions.count;
}

static inline uint32_t ledger_stored_id(struct ledger *ledger, uint32_t id)
{
	uint32_t stored = ledger->stored_ids.items[id];

	return likely(stored != NOT_STORED) ? stored : ledger_store_function(ledger, id);
}
