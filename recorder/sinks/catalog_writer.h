/*
 * catalog_writer: tells every sink what the recording says besides calls, and hands out its ids.
 *
 * The function table has an id for every hooked function. Only those that reach a sink enter the
 * recording, under "stored" ids of their own, which so stay small enough for a token.
 *
 * Workers may call catalog_function_id() at once. All else is for the recorder's own thread.
 */
#pragma once

#include <pthread.h>

#include "binary/elf/code_file.h"
#include "patch/function_table.h"
#include "trace/format/store_fields.h"
#include "trace/sink.h"

#define NOT_STORED UINT32_MAX

struct catalog_writer {
	struct sinks sinks;
	struct function_table *table;
	pthread_mutex_t numbering; /* held while a function gets its stored id */
	VEC(uint32_t) stored_ids;  /* by the table's id */
	uint32_t function_count, task_count, session_count;
	struct map module_ids, named_ids; /* by a hash; from 1 */
	struct map kernel_ids;            /* the table's, by the stored id */
	struct words event_names;
	struct bytes fields;
};

void catalog_writer_start(struct catalog_writer *catalog, struct function_table *table);
void catalog_writer_free(struct catalog_writer *catalog);

#define catalog_entry(catalog, type, ...) catalog_add_entry(catalog, type, FIELD_LIST(__VA_ARGS__))

void catalog_add_entry(struct catalog_writer *catalog, enum store_entry_type type,
		       const struct store_field *fields, size_t count);
void catalog_add_fact(struct catalog_writer *catalog, const char *key, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* These return the id in the recording, and add an entry if there is none yet. */
uint32_t catalog_module_id(struct catalog_writer *catalog, const struct module_file *module);
uint32_t catalog_code_module_id(struct catalog_writer *catalog, const struct named_code *code);
uint32_t catalog_event_id(struct catalog_writer *catalog, const char *name);
uint32_t catalog_sampled_id(struct catalog_writer *catalog, const struct named_code *code);

/* A new function that is shown as unknown, until the second of these names it. */
uint32_t catalog_add_unnamed(struct catalog_writer *catalog);
void catalog_name_late(struct catalog_writer *catalog, uint32_t stored,
		       const struct named_code *code);

/* As catalog_sampled_id(), for a function of the kernel's, but it returns the table's id, for the
 * filter. */
uint32_t catalog_kernel_function(struct catalog_writer *catalog, const struct named_code *code);

/* Makes room in `stored_ids` for all that the table has. To be called before workers start. */
void catalog_follow_table(struct catalog_writer *catalog);

/* NOT_STORED if the function has no stored id yet. Pairs with catalog_store_function(). */
static inline uint32_t catalog_known_id(const uint32_t *stored_ids, uint32_t id)
{
	return __atomic_load_n(&stored_ids[id], __ATOMIC_ACQUIRE);
}

uint32_t catalog_store_function(struct catalog_writer *catalog, uint32_t id);

static inline uint32_t catalog_function_id(struct catalog_writer *catalog, uint32_t id)
{
	uint32_t stored = likely(id < catalog->stored_ids.count)
				  ? catalog_known_id(catalog->stored_ids.items, id)
				  : NOT_STORED;

	return likely(stored != NOT_STORED) ? stored : catalog_store_function(catalog, id);
}

/* From `time` on, the calls of the function with this id in the table are not timed. */
void catalog_mark_untimed(struct catalog_writer *catalog, uint32_t id, uint64_t time,
			  enum store_culling how);

/* Adds the source line of each stored function. */
void catalog_add_sources(struct catalog_writer *catalog);
