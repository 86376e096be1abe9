#include "analysis/diff/alignment.h"

#include "utils/map.h"

#define MOST_ROUNDS 32
#define LEAST_EQUAL_SHARE 3 /* one item in so many */
#define REPEATED UINT64_MAX

struct stretch {
	size_t first, end;
};

struct alignment {
	const struct sequence *base, *other;
	size_t *partners;
	bool *is_taken; /* by index into `other` */
	size_t pair_count;
};

struct match {
	size_t base, other;
	size_t previous; /* the match before it in a rising chain, or NO_PARTNER */
};

struct matches {
	struct match *items;
	size_t count, capacity;
};

static void join(struct alignment *alignment, size_t base, size_t other)
{
	alignment->partners[base] = other;
	alignment->is_taken[other] = true;
	alignment->pair_count++;
}

static void note_place(struct map *places, uint64_t number, size_t index)
{
	uint64_t *place = map_insert(places, number);

	*place = *place ? REPEATED : index + 1;
}

/* The free items whose number occurs once in each stretch, in the base's order. */
static void find_unique(const struct alignment *alignment, struct stretch base,
			struct stretch other, struct matches *out)
{
	struct map olds = {}, news = {};

	for (size_t i = base.first; i < base.end; i++)
		if (alignment->partners[i] == NO_PARTNER)
			note_place(&olds, alignment->base->items[i], i);
	for (size_t j = other.first; j < other.end; j++)
		if (!alignment->is_taken[j])
			note_place(&news, alignment->other->items[j], j);
	for (size_t i = base.first; i < base.end; i++) {
		const uint64_t *old = map_find(&olds, alignment->base->items[i]);
		const uint64_t *new = map_find(&news, alignment->base->items[i]);

		if (old && *old == i + 1 && new &&*new != REPEATED)
			vec_push(out, { i, *new - 1, NO_PARTNER });
	}
	map_free(&olds);
	map_free(&news);
}

/* Links the longest chain of matches that rises on both sides. Returns its last, or NO_PARTNER. */
static size_t link_longest_chain(struct matches *matches)
{
	auto_vec VEC(size_t) ends = {}; /* of the best chain of each length */

	for (size_t i = 0; i < matches->count; i++) {
		size_t low = 0;

		for (size_t high = ends.count; low < high;) {
			size_t middle = (low + high) / 2;

			if (matches->items[ends.items[middle]].other < matches->items[i].other)
				low = middle + 1;
			else
				high = middle;
		}
		matches->items[i].previous = low ? ends.items[low - 1] : NO_PARTNER;
		vec_resize(&ends, MAX(ends.count, low + 1));
		ends.items[low] = i;
	}
	return ends.count ? vec_last(&ends) : NO_PARTNER;
}

static void join_in_order(struct alignment *alignment, struct stretch base, struct stretch other,
			  unsigned round)
{
	const uint64_t *olds = alignment->base->items, *news = alignment->other->items;
	auto_vec struct matches unique = {};

	if (round == MOST_ROUNDS)
		return;
	find_unique(alignment, base, other, &unique);
	for (size_t i = link_longest_chain(&unique); i != NO_PARTNER;
	     i = unique.items[i].previous) {
		struct match match = unique.items[i];

		join(alignment, match.base, match.other);
		join_in_order(alignment, (struct stretch){ match.base + 1, base.end },
			      (struct stretch){ match.other + 1, other.end }, round + 1);
		base.end = match.base;
		other.end = match.other;
	}
	if (unique.count)
		return join_in_order(alignment, base, other, round + 1);
	while (base.first < base.end && other.first < other.end &&
	       olds[base.first] == news[other.first])
		join(alignment, base.first++, other.first++);
	while (base.first < base.end && other.first < other.end &&
	       olds[base.end - 1] == news[other.end - 1])
		join(alignment, --base.end, --other.end);
}

static void join_moved(struct alignment *alignment)
{
	auto_vec struct matches unique = {};

	find_unique(alignment, (struct stretch){ 0, alignment->base->count },
		    (struct stretch){ 0, alignment->other->count }, &unique);
	vec_for_each(match, &unique)
		join(alignment, match->base, match->other);
}

static void join_changed(struct alignment *alignment)
{
	const size_t count = alignment->base->count, *partners = alignment->partners;

	for (size_t first = 0, end; first < count; first = end + 1) {
		for (end = first; end < count && partners[end] == NO_PARTNER;)
			end++;

		size_t from = first ? partners[first - 1] + 1 : 0, free = from;
		size_t until = end < count ? partners[end] : alignment->other->count;

		if (until != from + (end - first))
			continue;
		while (free < until && !alignment->is_taken[free])
			free++;
		for (size_t i = first; free == until && i < end; i++)
			join(alignment, i, from + (i - first));
	}
}

size_t *alignment_find(const struct sequence *base, const struct sequence *other, bool may_differ)
{
	auto_free bool *is_taken = xcalloc(other->count + 1, sizeof(*is_taken));
	size_t *partners = xreallocarray(NULL, base->count + 1, sizeof(*partners));
	struct alignment alignment = { base, other, partners, .is_taken = is_taken };

	memset(partners, 0xff, base->count * sizeof(*partners));
	join_in_order(&alignment, (struct stretch){ 0, base->count },
		      (struct stretch){ 0, other->count }, 0);
	if (!may_differ)
		return partners;
	if (alignment.pair_count * LEAST_EQUAL_SHARE < MIN(base->count, other->count)) {
		memset(partners, 0xff, base->count * sizeof(*partners));
		return partners;
	}
	join_moved(&alignment);
	join_changed(&alignment);
	return partners;
}
