/* sort: orders large arrays by a number, several times faster than qsort. */
#pragma once

#include "utils/base.h"

/* Each item starts with its key, a uint64_t. Items with equal keys keep their order. */
void sort_by_leading_key(void *items, size_t count, size_t item_size);

/* In an array so sorted, how many items have a key that is not above `key`. */
size_t sort_count_up_to(const void *items, size_t count, size_t item_size, uint64_t key);
