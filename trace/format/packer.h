/* packer: compresses the parts of a chunk, each in the way that costs the recorder the least time.
 */
#pragma once

#include "utils/base.h"

enum part_kind {
	PART_PLAIN,
	PART_TOKENS,
	PART_TIMES,
};

struct packer;

struct packer *packer_new(void);
void packer_free(struct packer *packer);

size_t packer_bound(size_t size);

/* Into packer_bound(size) bytes. Returns `size` if the data is best stored as it is. */
size_t packer_pack(struct packer *packer, enum part_kind kind, const void *data, size_t size,
		   void *out);
