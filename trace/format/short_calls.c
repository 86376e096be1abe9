#include "trace/format/short_calls.h"

#include <pthread.h>

#define BLOCK SHORT_CALLS_BLOCK
#define MOST_BLOCKS 256 /* in a stretch. This bounds the records that one call appends */

typedef uint16_t lanes __attribute__((vector_size(16)));
typedef uint64_t lane_halves __attribute__((vector_size(16)));

/* The decoder's state between two blocks. Depths are signed, since damage can take them below 0. */
struct boundary {
	uint64_t time;
	int64_t depth;
	struct cursor long_times;
};

struct block {
	struct boundary start;
	uint64_t entries;     /* bit N is set if record N is an entry */
	int64_t lowest;       /* depth, from its start to its end */
	int64_t lowest_after; /* from its end to the end of the stretch */
};

/* For each 8 bits of block.entries: how they change the depth, in all and at the lowest point. */
static struct {
	int8_t change, lowest;
} depth_steps[256];

static void fill_depth_steps(void)
{
	for (unsigned bits = 0; bits < ARRAY_SIZE(depth_steps); bits++) {
		int depth = 0, lowest = 0;

		for (unsigned i = 0; i < 8; i++) {
			depth += bits >> i & 1 ? 1 : -1;
			lowest = MIN(lowest, depth);
		}
		depth_steps[bits].change = (int8_t)depth;
		depth_steps[bits].lowest = (int8_t)lowest;
	}
}

static inline lanes load_lanes(const uint8_t *bytes)
{
	lanes loaded;

	memcpy(&loaded, bytes, sizeof(loaded));
	return loaded;
}

/* The sum must fit in 16 bits. */
static inline uint64_t sum_of_lanes(lanes numbers)
{
	lane_halves halves = (lane_halves)numbers;

	return (halves[0] + halves[1]) * 0x0001000100010001 >> 48;
}

/* False if any token is neither a return nor a call of one of the first `function_count`. */
static inline bool find_entries(const uint8_t *tokens, uint16_t function_count, uint64_t *out)
{
	const lanes bits = { 1, 2, 4, 8, 16, 32, 64, 128 };
	lanes others = {};

	*out = 0;
	for (unsigned i = 0; i < BLOCK; i += 16) {
		lanes low = load_lanes(tokens + 2 * (size_t)i);
		lanes high = load_lanes(tokens + 2 * (size_t)i + sizeof(lanes));
		lanes low_calls = (lanes)(low - STORE_TOKEN_FIRST_CALL < function_count);
		lanes high_calls = (lanes)(high - STORE_TOKEN_FIRST_CALL < function_count);

		_Static_assert(STORE_TOKEN_RETURN == 0, "a return sets no bit of `others`");
		others |= (low & ~low_calls) | (high & ~high_calls);
		*out |= sum_of_lanes((low_calls & bits) | (high_calls & bits << 8)) << i;
	}
	return !(((lane_halves)others)[0] | ((lane_halves)others)[1]);
}

/* Adds a block's deltas to the time. False if that passes `limit`. */
static inline bool add_deltas(const uint8_t *deltas, uint64_t limit, struct boundary *at)
{
	lanes sums = {}, long_counts = {};

	for (unsigned i = 0; i < BLOCK; i += sizeof(lanes)) {
		lanes even = load_lanes(deltas + i) & 0xff, odd = load_lanes(deltas + i) >> 8;

		/* A comparison gives -1 where it holds. */
		sums += even + odd;
		long_counts -= (lanes)(even == STORE_LONG_DELTA) + (lanes)(odd == STORE_LONG_DELTA);
	}

	uint64_t long_count = sum_of_lanes(long_counts);

	at->time += sum_of_lanes(sums) - long_count * STORE_LONG_DELTA;
	for (; long_count && at->time <= limit; long_count--) {
		uint64_t delta = cursor_varint(&at->long_times);

		if (delta > limit - at->time)
			return false;
		at->time += delta;
	}
	return at->time <= limit;
}

/* Returns the lowest depth on the way. */
static inline int64_t add_depths(uint64_t entries, struct boundary *at)
{
	int64_t depth = at->depth, lowest = depth;

	for (unsigned i = 0; i < BLOCK; i += 8) {
		uint8_t bits = (uint8_t)(entries >> i);

		lowest = MIN(lowest, depth + depth_steps[bits].lowest);
		depth += depth_steps[bits].change;
	}
	at->depth = depth;
	return lowest;
}

/* Returns how many blocks the stretch has, and moves `end` from its start to its end. */
static size_t measure_stretch(const struct chunk_decoder *decoder, size_t function_count,
			      uint64_t shortest, struct block *blocks, struct boundary *end)
{
	const struct store_calls_index *index = &decoder->chunk->index;
	uint16_t functions = (uint16_t)MIN(function_count, UINT16_MAX + 1 - STORE_TOKEN_FIRST_CALL);
	uint64_t limit = end->time + MIN(shortest - 1, index->last_time - end->time);
	size_t left =
		MIN(cursor_left(&decoder->tokens) / sizeof(uint16_t), cursor_left(&decoder->times));
	size_t count = 0;

	for (struct boundary at = *end; count < MIN(left / BLOCK, MOST_BLOCKS); count++) {
		struct block *block = &blocks[count];

		block->start = at;
		if (!find_entries(decoder->tokens.at + count * BLOCK * sizeof(uint16_t), functions,
				  &block->entries) ||
		    !add_deltas(decoder->times.at + count * BLOCK, limit, &at))
			break;
		block->lowest = add_depths(block->entries, &at);
		if (block->lowest < index->min_depth)
			break;
		*end = at;
	}
	return count;
}

/* The exits that go below `lowest_before`: their entries precede the stretch. */
static uint64_t find_unpaired_exits(const struct block *block, int64_t lowest_before)
{
	int64_t depth = block->start.depth;
	uint64_t found = 0;

	for (unsigned i = 0; lowest_before > block->lowest; i++) {
		depth += (int64_t)(block->entries >> i & 1) * 2 - 1;
		found |= (uint64_t)(depth < lowest_before) << i;
		lowest_before = MIN(lowest_before, depth);
	}
	return found;
}

/* The entries from a depth that the stretch never returns to. */
static uint64_t find_unpaired_entries(const struct block *block, int64_t end_depth)
{
	int64_t depth = end_depth, lowest_after = block->lowest_after;
	uint64_t found = 0;

	for (unsigned i = BLOCK - 1; lowest_after > block->lowest; i--) {
		depth -= (int64_t)(block->entries >> i & 1) * 2 - 1;
		found |= (uint64_t)(depth < lowest_after) << i;
		lowest_after = MIN(lowest_after, depth);
	}
	return found;
}

static void add_dropped(struct records *out, uint64_t time, uint32_t count)
{
	if (!out->count || vec_last(out).kind != RECORD_DROPPED)
		vec_push(out, { .kind = RECORD_DROPPED });
	vec_last(out).time = time;
	vec_last(out).id += count;
}

static void add_call_or_return(struct records *out, struct open_functions *stack, uint16_t token,
			       uint64_t time)
{
	bool is_entry = token != STORE_TOKEN_RETURN;

	if (is_entry)
		vec_push(stack, token - STORE_TOKEN_FIRST_CALL);
	vec_push(out, { time, vec_last(stack), (uint32_t)stack->count - 1,
			.kind = is_entry ? RECORD_ENTRY : RECORD_EXIT });
	stack->count -= !is_entry;
}

/* The decoder is at the block's start. Bit N of `kept` is set if record N remains. */
static void add_block(const struct chunk_decoder *decoder, uint64_t kept, uint64_t end_time,
		      struct open_functions *stack, struct records *out)
{
	struct cursor long_times = decoder->long_times;
	uint64_t time = decoder->time;
	unsigned next = 0;

	for (; kept; kept &= kept - 1) {
		unsigned place = (unsigned)__builtin_ctzll(kept), dropped = place - next;
		uint64_t time_before = time;
		uint16_t token;

		for (; next <= place; next++) {
			uint8_t delta = decoder->times.at[next];

			time_before = time;
			time += unlikely(delta == STORE_LONG_DELTA) ? cursor_varint(&long_times)
								    : delta;
		}
		if (dropped)
			add_dropped(out, time_before, dropped);
		memcpy(&token, decoder->tokens.at + place * sizeof(token), sizeof(token));
		add_call_or_return(out, stack, token, time);
	}
	if (next < BLOCK)
		add_dropped(out, end_time, BLOCK - next);
}

void short_calls_skip(struct chunk_decoder *decoder, const struct catalog *catalog,
		      struct open_functions *stack, uint64_t shortest, struct records *out)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct boundary end = { decoder->time, (int64_t)stack->count, decoder->long_times };
	struct block blocks[MOST_BLOCKS];

	if (!decoder->chunk || decoder->is_damaged)
		return;
	pthread_once(&once, fill_depth_steps);

	int64_t lowest_before = end.depth;
	size_t count = measure_stretch(decoder, catalog->functions.count, shortest, blocks, &end);
	int64_t lowest_after = end.depth;

	for (size_t i = count; i-- > 0;) {
		blocks[i].lowest_after = lowest_after;
		lowest_after = MIN(lowest_after, blocks[i].lowest);
	}
	for (size_t i = 0; i < count; i++) {
		const struct boundary *next = i + 1 < count ? &blocks[i + 1].start : &end;
		uint64_t kept = find_unpaired_exits(&blocks[i], lowest_before) |
				find_unpaired_entries(&blocks[i], next->depth);

		add_block(decoder, kept, next->time, stack, out);
		lowest_before = MIN(lowest_before, blocks[i].lowest);
		decoder->tokens.at += BLOCK * sizeof(uint16_t);
		decoder->times.at += BLOCK;
		decoder->time = next->time;
		decoder->long_times = next->long_times;
	}
}
