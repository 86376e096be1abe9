#include "utils/suggest.h"

#include <ctype.h>

#include "utils/text.h"

#define LONGEST_COMPARED 128
#define SHORTEST_FRAGMENT 3
#define TOO_FAR SIZE_MAX

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t rows[3][LONGEST_COMPARED + 1] = {};

	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		size_t *row = rows[i % 3];
		const size_t *above = rows[(i + 2) % 3];
		const size_t *two_above = rows[(i + 1) % 3];

		row[0] = i;
		for (size_t j = 1; j <= b_length; j++) {
			size_t replaced = above[j - 1] + !same_letter(a[i - 1], b[j - 1]);
			size_t shifted = MIN(above[j], row[j - 1]) + 1;

			row[j] = MIN(replaced, shifted);
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
			    same_letter(a[i - 2], b[j - 1]))
				row[j] = MIN(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length];
}

static size_t distance_between(const char *wanted, const char *name)
{
	size_t wanted_length = strlen(wanted);
	size_t length = strlen(name);
	size_t longer = MAX(length, wanted_length);
	size_t difference = longer - MIN(length, wanted_length);
	size_t allowed = MIN(1 + wanted_length / 5, 3);

	if (difference <= allowed && longer <= LONGEST_COMPARED) {
		size_t distance = edit_distance(wanted, wanted_length, name, length);

		if (distance <= allowed && distance < longer)
			return distance;
	}
	if (wanted_length >= SHORTEST_FRAGMENT && strcasestr(name, wanted))
		return allowed + difference;
	return TOO_FAR;
}

void suggestions_offer(struct suggestions *near, const char *name)
{
	size_t distance = distance_between(near->wanted, name);
	size_t place = 0;

	if (distance == TOO_FAR)
		return;
	for (; place < near->count && near->distances[place] <= distance; place++) {
		if (strcmp(near->names[place], name) == 0)
			return;
	}
	if (place == SUGGESTION_LIMIT)
		return;
	if (near->count == SUGGESTION_LIMIT)
		free(near->names[--near->count]);
	for (size_t i = near->count++; i > place; i--) {
		near->names[i] = near->names[i - 1];
		near->distances[i] = near->distances[i - 1];
	}
	near->names[place] = xstrdup(name);
	near->distances[place] = distance;
}

char *suggestions_finish(struct suggestions *near)
{
	struct bytes hint = {};

	for (size_t i = 0; i < near->count; i++) {
		bool last = i + 1 == near->count;

		if (i == 0)
			text_add(&hint, "; did you mean ");
		else
			text_add(&hint, last ? " or " : ", ");
		text_add(&hint, near->names[i]);
		text_add(&hint, last ? "?" : "");
		free(near->names[i]);
	}
	near->count = 0;
	return text_string(&hint);
}
