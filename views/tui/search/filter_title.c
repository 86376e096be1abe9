#include "views/tui/search/filter_title.h"

#include "utils/text.h"

static const struct filter_item *item_in(const char *word, const struct filter_options *options)
{
	vec_for_each(item, &options->items) {
		if ((uintptr_t)item->text - (uintptr_t)word <= strlen(word))
			return item;
	}
	return NULL;
}

/* Appends the patterns of an item that count, and returns whether there are any. */
static bool add_patterns(struct bytes *text, const struct filter_item *item,
			 const struct filter_rules *rules)
{
	auto_free char *patterns = xstrdup(item->text);
	size_t start = text->count;

	for (char *rest = patterns; rest;) {
		const char *pattern = strsep(&rest, ";");

		if (*pattern && !filter_rules_ignore(rules, item->option, pattern))
			text_printf(text, "%s%s", text->count > start ? ";" : "", pattern);
	}
	return text->count > start;
}

char *filter_title(const struct words *words, const struct filter_options *options,
		   const struct filter_rules *rules)
{
	auto_vec struct bytes title = {};
	size_t previous_start = 0;

	vec_for_each(word, words) {
		if (!*word)
			continue;

		const struct filter_item *item = item_in(*word, options);
		size_t start = title.count;

		text_add(&title, start ? " " : "");
		bytes_add(&title, *word, item ? (size_t)(item->text - *word) : strlen(*word));
		if (item && !add_patterns(&title, item, rules))
			title.count = item->text == *word ? previous_start : start;
		previous_start = start;
	}
	return title.count ? text_escaped(text_string(&title)) : NULL;
}
