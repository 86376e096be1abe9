/*
 * unnamed_code: the sampled addresses of one process that lie in no file and have no name yet.
 *
 * A JVM writes its perf map only as it exits, so each address is a function of its own until then.
 * If many samples stay without a name, the user is told how that runtime would give them one.
 */
#pragma once

#include "binary/process/address_space.h"
#include "recorder/sinks/catalog_writer.h"

/* Zero is empty. */
struct unnamed_code {
	struct map ids; /* the recording's, by address */
	struct map
		leaf_counts; /* samples, by the address of their innermost frame in the program */
	uint64_t sample_count;
	const char *advice; /* or NULL */
};

/* For each file that the process maps. */
void unnamed_code_note_file(struct unnamed_code *code, const char *path);

uint32_t unnamed_code_id(struct unnamed_code *code, struct catalog_writer *catalog,
			 uint64_t address, bool is_leaf);

/* When the process or the recording ends: names what it can. Returns advice, or NULL. */
const char *unnamed_code_finish(const struct unnamed_code *code, struct address_space *space,
				struct catalog_writer *catalog);

void unnamed_code_free(struct unnamed_code *code);
