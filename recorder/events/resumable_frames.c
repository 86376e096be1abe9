#include "recorder/events/resumable_frames.h"

#include <string.h>

#include "utils/memory.h"

#define BUCKET_SHIFT 12
#define BUCKETS_SEARCHED 4 /* on either side */
#define BUCKETS_OF_A_STACK 16
#define SAME_PLACE 256
#define FRAMES_KEPT (1 << 19)
#define FRAMES_FOR_A_STACK_PIECE 8 /* what its own memory is worth */

static struct stack_piece *pointer_at(const uint64_t *place)
{
	return place ? (struct stack_piece *)(uintptr_t)*place : NULL;
}

static struct stack_piece *first_in(const struct resumable_frames *resumable, uint64_t bucket)
{
	return pointer_at(map_find(&resumable->buckets, bucket));
}

static void leave_bucket(struct resumable_frames *resumable, const struct stack_piece *piece)
{
	uint64_t bucket = piece->key_sp >> BUCKET_SHIFT;
	struct stack_piece *before = first_in(resumable, bucket);

	if (before != piece) {
		while (before->next_in_bucket != piece)
			before = before->next_in_bucket;
		before->next_in_bucket = piece->next_in_bucket;
	} else if (piece->next_in_bucket) {
		*map_insert(&resumable->buckets, bucket) = (uintptr_t)piece->next_in_bucket;
	} else {
		map_remove(&resumable->buckets, bucket);
	}
}

static struct stack_piece *take(struct resumable_frames *resumable, struct stack_piece *piece)
{
	if (!piece)
		return NULL;
	leave_bucket(resumable, piece);
	if (piece->context)
		map_remove(&resumable->contexts, piece->context);
	*(piece->older ? &piece->older->newer : &resumable->oldest) = piece->newer;
	*(piece->newer ? &piece->newer->older : &resumable->newest) = piece->older;
	resumable->frame_count -= piece->count + FRAMES_FOR_A_STACK_PIECE;
	resumable->suspended_count -= piece->is_suspended;
	return piece;
}

static struct stack_piece *find_at(const struct resumable_frames *resumable, uint64_t sp)
{
	struct stack_piece *piece = first_in(resumable, sp >> BUCKET_SHIFT);

	while (piece && piece->key_sp != sp)
		piece = piece->next_in_bucket;
	return piece;
}

void resumable_frames_add(struct resumable_frames *resumable, const struct stack_piece *like,
			  const struct open_frame *frames, size_t count)
{
	const struct open_frame *key = &frames[count - 1];

	while (key > frames && key->flags & (FRAME_RETURNS_UNSEEN | FRAME_SHARES_RETURN))
		key--;
	free(take(resumable, find_at(resumable, key->sp)));
	if (like->context)
		free(resumable_frames_take_by_context(resumable, like->context));
	while (resumable->oldest && resumable->frame_count + count > FRAMES_KEPT)
		free(take(resumable, resumable->oldest));

	struct stack_piece *piece = xmalloc(sizeof(*piece) + count * sizeof(*frames));
	uint64_t *bucket = map_insert(&resumable->buckets, key->sp >> BUCKET_SHIFT);

	*piece = *like;
	piece->next_in_bucket = pointer_at(bucket);
	piece->older = resumable->newest;
	piece->newer = NULL;
	piece->key_sp = key->sp;
	piece->key_word = key->return_word;
	piece->count = count;
	memcpy(piece->frames, frames, count * sizeof(*frames));
	*bucket = (uintptr_t)piece;
	if (piece->context)
		*map_insert(&resumable->contexts, piece->context) = (uintptr_t)piece;
	*(resumable->newest ? &resumable->newest->newer : &resumable->oldest) = piece;
	resumable->newest = piece;
	resumable->frame_count += count + FRAMES_FOR_A_STACK_PIECE;
	resumable->suspended_count += piece->is_suspended;
}

struct stack_piece *resumable_frames_take_by_return(struct resumable_frames *resumable, uint64_t sp,
						    uint32_t word)
{
	struct stack_piece *piece = find_at(resumable, sp);

	return piece && piece->key_word == word ? take(resumable, piece) : NULL;
}

struct stack_piece *resumable_frames_take_by_context(struct resumable_frames *resumable,
						     uint64_t context)
{
	return take(resumable, pointer_at(map_find(&resumable->contexts, context)));
}

struct stack_piece *resumable_frames_take_nearest(struct resumable_frames *resumable, uint64_t sp,
						  uint64_t within)
{
	uint64_t reach = MIN(MIN(within, sp), BUCKETS_SEARCHED << BUCKET_SHIFT);
	struct stack_piece *nearest = NULL;

	if (!resumable->suspended_count)
		return NULL;
	for (uint64_t bucket = (sp - reach) >> BUCKET_SHIFT; bucket <= (sp + reach) >> BUCKET_SHIFT;
	     bucket++) {
		for (struct stack_piece *each = first_in(resumable, bucket); each;
		     each = each->next_in_bucket) {
			uint64_t distance = distance_between(each->frames[each->count - 1].sp, sp);

			if (each->is_suspended && !each->context && sp <= each->ceiling &&
			    distance < within) {
				within = distance;
				nearest = each;
			}
		}
	}
	return take(resumable, nearest);
}

void resumable_frames_forget_stack(struct resumable_frames *resumable, uint64_t sp)
{
	for (uint64_t below = 0; resumable->suspended_count && below < BUCKETS_OF_A_STACK;
	     below++) {
		struct stack_piece *each = first_in(resumable, (sp >> BUCKET_SHIFT) - below);

		while (each && distance_between(each->frames[0].sp, sp) > SAME_PLACE)
			each = each->next_in_bucket;
		if (each)
			return free(take(resumable, each));
	}
}

void resumable_frames_free(struct resumable_frames *resumable)
{
	while (resumable->oldest) {
		struct stack_piece *piece = resumable->oldest;

		resumable->oldest = piece->newer;
		free(piece);
	}
	map_free(&resumable->buckets);
	map_free(&resumable->contexts);
}
