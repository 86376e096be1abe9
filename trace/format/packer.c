#include "trace/format/packer.h"

#include <zstd.h>

#include "utils/memory.h"

/* Smaller parts cost more to compress than they can save. */
#define SMALLEST_PACKED_PART 64

#define SMALLEST_TRIAL (32 << 10)
#define PARTS_BETWEEN_TRIALS 32
#define WORTH_A_TRIAL 16 /* if tokens shrink less than this many times */
#define WORTH_KEEPING 4

#define FORCES_ENTROPY_CODER ZSTD_c_experimentalParam5

struct packer {
	ZSTD_CCtx *context;
	bool looks_far;
	unsigned token_parts;
};

struct packer *packer_new(void)
{
	struct packer *packer = xcalloc(1, sizeof(*packer));

	packer->context = ZSTD_createCCtx();
	return packer;
}

void packer_free(struct packer *packer)
{
	if (packer)
		ZSTD_freeCCtx(packer->context);
	free(packer);
}

size_t packer_bound(size_t size)
{
	return ZSTD_compressBound(size);
}

static size_t run(struct packer *packer, enum part_kind kind, const void *data, size_t size,
		  void *out)
{
	ZSTD_CCtx *context = packer->context;

	/* Times hardly repeat, so they get the level that does not look for repeats. */
	ZSTD_CCtx_reset(context, ZSTD_reset_session_and_parameters);
	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel,
			       kind == PART_TIMES ? ZSTD_minCLevel() : 1);
	ZSTD_CCtx_setParameter(context, FORCES_ENTROPY_CODER, 1);
	if (kind != PART_PLAIN)
		ZSTD_CCtx_setParameter(context, ZSTD_c_minMatch, 7);
	if (kind == PART_TOKENS && packer->looks_far) {
		ZSTD_CCtx_setParameter(context, ZSTD_c_enableLongDistanceMatching, 1);
		ZSTD_CCtx_setParameter(context, ZSTD_c_ldmMinMatch, 32);
		ZSTD_CCtx_setParameter(context, ZSTD_c_ldmHashRateLog, 4);
	}

	size_t packed = ZSTD_compress2(context, out, packer_bound(size), data, size);

	return ZSTD_isError(packed) ? size : MIN(packed, size);
}

/*
 * In a recursion of few functions, the nearest repeat is short, and finding so many is slow.
 * Looking far is then several times faster, and otherwise several times slower.
 */
static size_t try_both(struct packer *packer, const void *data, size_t size, void *out)
{
	bool looked_far = packer->looks_far;

	packer->looks_far = false;

	size_t near = run(packer, PART_TOKENS, data, size, out);

	if (!looked_far && near < size / WORTH_A_TRIAL)
		return near;
	packer->looks_far = true;

	size_t far = run(packer, PART_TOKENS, data, size, out);

	packer->looks_far = far < near / WORTH_KEEPING;
	return far;
}

size_t packer_pack(struct packer *packer, enum part_kind kind, const void *data, size_t size,
		   void *out)
{
	if (size < SMALLEST_PACKED_PART || !packer->context)
		return size;
	if (kind == PART_TOKENS && size >= SMALLEST_TRIAL &&
	    packer->token_parts++ % PARTS_BETWEEN_TRIALS == 0)
		return try_both(packer, data, size, out);
	return run(packer, kind, data, size, out);
}
