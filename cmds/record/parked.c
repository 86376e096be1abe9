#include "cmds/record/parked.h"

#include <string.h>

#include "utils/memory.h"

#define BUCKET_SHIFT 12
#define BUCKETS_SEARCHED 4 /* on either side */
#define BUCKETS_OF_A_STACK 16
#define SAME_PLACE 256
#define FRAMES_KEPT (1 << 19)
#define FRAMES_FOR_A_PIECE 8 /* what its own memory is worth */

static struct piece *pointer_at(const uint64_t *place)
{
	return place ? (struct piece *)(uintptr_t)*place : NULL;
}

static struct piece *first_in(const struct parked *parked, uint64_t bucket)
{
	return pointer_at(map_find(&parked->buckets, bucket));
}

static void leave_bucket(struct parked *parked, const struct piece *piece)
{
	uint64_t bucket = piece->key_sp >> BUCKET_SHIFT;
	struct piece *before = first_in(parked, bucket);

	if (before != piece) {
		while (before->next_in_bucket != piece)
			before = before->next_in_bucket;
		before->next_in_bucket = piece->next_in_bucket;
	} else if (piece->next_in_bucket) {
		*map_insert(&parked->buckets, bucket) = (uintptr_t)piece->next_in_bucket;
	} else {
		map_remove(&parked->buckets, bucket);
	}
}

static struct piece *take(struct parked *parked, struct piece *piece)
{
	if (!piece)
		return NULL;
	leave_bucket(parked, piece);
	if (piece->context)
		map_remove(&parked->contexts, piece->context);
	*(piece->older ? &piece->older->newer : &parked->oldest) = piece->newer;
	*(piece->newer ? &piece->newer->older : &parked->newest) = piece->older;
	parked->frame_count -= piece->count + FRAMES_FOR_A_PIECE;
	parked->suspended_count -= piece->is_suspended;
	return piece;
}

static struct piece *find_at(const struct parked *parked, uint64_t sp)
{
	struct piece *piece = first_in(parked, sp >> BUCKET_SHIFT);

	while (piece && piece->key_sp != sp)
		piece = piece->next_in_bucket;
	return piece;
}

void parked_add(struct parked *parked, const struct piece *like, const struct open_frame *frames,
		size_t count)
{
	const struct open_frame *key = &frames[count - 1];

	while (key > frames && key->flags & (FRAME_RETURNS_UNSEEN | FRAME_SHARES_RETURN))
		key--;
	free(take(parked, find_at(parked, key->sp)));
	if (like->context)
		free(parked_take_by_context(parked, like->context));
	while (parked->oldest && parked->frame_count + count > FRAMES_KEPT)
		free(take(parked, parked->oldest));

	struct piece *piece = xmalloc(sizeof(*piece) + count * sizeof(*frames));
	uint64_t *bucket = map_insert(&parked->buckets, key->sp >> BUCKET_SHIFT);

	*piece = *like;
	piece->next_in_bucket = pointer_at(bucket);
	piece->older = parked->newest;
	piece->newer = NULL;
	piece->key_sp = key->sp;
	piece->key_word = key->return_word;
	piece->count = count;
	memcpy(piece->frames, frames, count * sizeof(*frames));
	*bucket = (uintptr_t)piece;
	if (piece->context)
		*map_insert(&parked->contexts, piece->context) = (uintptr_t)piece;
	*(parked->newest ? &parked->newest->newer : &parked->oldest) = piece;
	parked->newest = piece;
	parked->frame_count += count + FRAMES_FOR_A_PIECE;
	parked->suspended_count += piece->is_suspended;
}

struct piece *parked_take_by_return(struct parked *parked, uint64_t sp, uint32_t word)
{
	struct piece *piece = find_at(parked, sp);

	return piece && piece->key_word == word ? take(parked, piece) : NULL;
}

struct piece *parked_take_by_context(struct parked *parked, uint64_t context)
{
	return take(parked, pointer_at(map_find(&parked->contexts, context)));
}

struct piece *parked_take_nearest(struct parked *parked, uint64_t sp, uint64_t within)
{
	uint64_t reach = MIN(MIN(within, sp), BUCKETS_SEARCHED << BUCKET_SHIFT);
	struct piece *nearest = NULL;

	if (!parked->suspended_count)
		return NULL;
	for (uint64_t bucket = (sp - reach) >> BUCKET_SHIFT; bucket <= (sp + reach) >> BUCKET_SHIFT;
	     bucket++) {
		for (struct piece *each = first_in(parked, bucket); each;
		     each = each->next_in_bucket) {
			uint64_t distance = distance_between(each->frames[each->count - 1].sp, sp);

			if (each->is_suspended && !each->context && sp <= each->ceiling &&
			    distance < within) {
				within = distance;
				nearest = each;
			}
		}
	}
	return take(parked, nearest);
}

void parked_forget_stack(struct parked *parked, uint64_t sp)
{
	for (uint64_t below = 0; parked->suspended_count && below < BUCKETS_OF_A_STACK; below++) {
		struct piece *each = first_in(parked, (sp >> BUCKET_SHIFT) - below);

		while (each && distance_between(each->frames[0].sp, sp) > SAME_PLACE)
			each = each->next_in_bucket;
		if (each)
			return free(take(parked, each));
	}
}

void parked_free(struct parked *parked)
{
	while (parked->oldest) {
		struct piece *piece = parked->oldest;

		parked->oldest = piece->newer;
		free(piece);
	}
	map_free(&parked->buckets);
	map_free(&parked->contexts);
}
