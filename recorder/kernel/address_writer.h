/*
 * address_writer: numbers the addresses that samples find, and stores their source lines.
 *
 * DWARF is slow to read, and the program waits for a recorder that falls behind. So the lines are
 * looked up only after the last sample.
 */
#pragma once

#include <sys/stat.h>

#include "recorder/sinks/catalog_writer.h"

struct numbered_address {
	uint64_t address, id;
};

struct sampled_file {
	struct code_file *code;
	struct stat status; /* when it was first sampled */
	struct map ids;     /* from 1, by a hash of function and address */
	VEC(struct numbered_address) addresses;
};

/* Zero, with a catalog, is ready. */
struct address_writer {
	struct catalog_writer *catalog;
	struct map files; /* a struct sampled_file, by the address of its code_file */
	uint32_t count;
};

void address_writer_free(struct address_writer *writer);

/* Returns the id of an address in a stored function. The file must outlive the writer. */
uint32_t address_writer_id(struct address_writer *writer, struct code_file *code, uint32_t function,
			   uint64_t address);

void address_writer_store_lines(struct address_writer *writer);
