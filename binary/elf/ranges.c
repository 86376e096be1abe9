#include "binary/elf/ranges.h"

#include "utils/sort.h"

static size_t count_up_to(const struct ranges *ranges, uint64_t address)
{
	return sort_count_up_to(ranges->items, ranges->count, sizeof(struct range), address);
}

/* `middle` is what takes the place, or NULL. */
static void replace(struct ranges *ranges, uint64_t start, uint64_t end, const struct range *middle)
{
	struct range parts[3];
	size_t part_count = 0;

	if (start >= end)
		return;

	size_t first = count_up_to(ranges, start), last = count_up_to(ranges, end - 1);

	if (first && ranges->items[first - 1].end > start)
		first--;
	if (first < last && ranges->items[first].start < start) {
		parts[part_count] = ranges->items[first];
		parts[part_count++].end = start;
	}
	if (middle)
		parts[part_count++] = *middle;
	if (first < last && ranges->items[last - 1].end > end) {
		parts[part_count] = ranges->items[last - 1];
		parts[part_count++].start = end;
	}
	vec_reserve(ranges, ranges->count + 2);
	memmove(ranges->items + first + part_count, ranges->items + last,
		(ranges->count - last) * sizeof(struct range));
	memcpy(ranges->items + first, parts, part_count * sizeof(struct range));
	ranges->count = ranges->count - (last - first) + part_count;
}

void ranges_put(struct ranges *ranges, struct range range)
{
	replace(ranges, range.start, range.end, &range);
}

void ranges_remove(struct ranges *ranges, uint64_t start, uint64_t end)
{
	replace(ranges, start, end, NULL);
}

const struct range *ranges_find(const struct ranges *ranges, uint64_t address)
{
	size_t end = count_up_to(ranges, address);

	return end && address < ranges->items[end - 1].end ? &ranges->items[end - 1] : NULL;
}
