/*
 * vec: a growing array of any type. Zero is empty. Growing moves the items.
 *
 *	VEC(int) numbers = {};
 *	vec_push(&numbers, 7);
 *	vec_for_each(number, &numbers)
 *		sum += *number;
 *	vec_free(&numbers);
 */
#pragma once

#include <string.h>

#include "utils/memory.h"

#define VEC(type)                                                                                  \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

static inline void *vec_grown(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	if (likely(items && wanted <= *capacity))
		return items;
	*capacity = MAX(MAX(wanted, *capacity * 2), 4);
	return xreallocarray(items, *capacity, item_size);
}

#define vec_item_size(vec) sizeof(__typeof__(*(vec)->items))

#define vec_reserve(vec, wanted)                                                                   \
	((vec)->items = vec_grown((vec)->items, &(vec)->capacity, (wanted), vec_item_size(vec)))

#define vec_push(vec, ...)                                                                         \
	({                                                                                         \
		__typeof__(*(vec)->items) pushed_ = __VA_ARGS__;                                   \
		vec_reserve(vec, (vec)->count + 1);                                                \
		(vec)->items[(vec)->count++] = pushed_;                                            \
	})

/* New items are zero. */
#define vec_resize(vec, wanted)                                                                    \
	({                                                                                         \
		size_t wanted_ = (wanted);                                                         \
		vec_reserve(vec, wanted_);                                                         \
		if (wanted_ > (vec)->count)                                                        \
			memset((vec)->items + (vec)->count, 0,                                     \
			       (wanted_ - (vec)->count) * vec_item_size(vec));                     \
		(vec)->count = wanted_;                                                            \
	})

/* Gives back the room that it does not use. */
#define vec_shrink(vec)                                                                            \
	((vec)->items = xreallocarray((vec)->items, (vec)->capacity = (vec)->count + 1,            \
				      vec_item_size(vec)))

#define vec_last(vec) ((vec)->items[(vec)->count - 1])

#define vec_sort(vec, compare)                                                                     \
	((vec)->count ? qsort((vec)->items, (vec)->count, vec_item_size(vec), compare) : (void)0)

#define vec_for_each(item, vec)                                                                    \
	for (__typeof__((vec)->items[0]) *(item) = (vec)->items;                                   \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)

#define vec_free(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

/* For a local VEC, whose first member is its memory. */
#define auto_vec auto_free
