/*
 * frames: what .eh_frame says about where functions lie and where their return address is.
 *
 * libdw splits the section into entries. This follows only the rules that a scan needs: those of
 * the CFA and of the return address. Threads may share one `frames`.
 */
#pragma once

#include "binary/elf/elf_file.h"

struct frame_common; /* a parsed CIE */

struct frame_entry {
	uint64_t start, end;
	const struct frame_common *common;
	struct cursor program;
	bool has_landing_pads; /* it names an LSDA */
	bool is_signal_frame;
};

struct frames;

/* Cheap: entries are parsed when asked for. A file without .eh_frame has none. */
struct frames *frames_open(struct elf_file *file);
void frames_close(struct frames *frames);

/* Every entry, sorted by start, without empty ones. They live until frames_close(). */
const struct frame_entry *frames_all(struct frames *frames, size_t *count);

/* The entry that covers `address`, found through .eh_frame_hdr where there is one. */
bool frames_find(struct frames *frames, uint64_t address, struct frame_entry *out);

/* Whether all of its program makes sense. libdw makes room for any register that one names. */
bool frame_entry_is_sound(const struct frame_entry *entry);

/* The rule at one address: the CFA is `cfa_offset` above DWARF register `cfa_register`. */
struct frame_rule {
	bool known;             /* false for an expression, and after a damaged program */
	bool return_is_default; /* the return address is where the CIE put it, and is defined */
	uint8_t cfa_register;
	uint8_t signing_key; /* of the return address: 0 for none, 1 for A and 2 for B */
	int32_t cfa_offset;
};

/* Follows one entry's program forwards. Walkers are independent, so threads may share `frames`. */
struct frame_walker {
	struct frame_rule rule, remembered[8];
	unsigned remembered_count;
	const struct frame_common *common;
	struct cursor program;
	uint64_t next_change; /* `rule` holds below this address */
};

void frame_walker_start(struct frame_walker *walker, const struct frame_entry *entry);

/* Addresses must not decrease from one call to the next. */
struct frame_rule frame_walker_rule_at(struct frame_walker *walker, uint64_t address);
