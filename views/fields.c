#include "views/fields.h"

#include "utils/choice.h"
#include "utils/mistake.h"
#include "utils/text.h"

/* uftrace spells some sort keys with an underscore. */
static bool is_name(const char *name, const char *word, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (name[i] != (word[i] == '_' ? '-' : word[i]))
			return false;
	}
	return length && !name[length];
}

static struct error *unknown_name(const char *text, const char *at, const char *what,
				  const char *const *names)
{
	auto_vec struct bytes choices = {};

	for (; *names; names++) {
		text_add(&choices, choices.count && **names ? ", " : "");
		text_add(&choices, *names);
	}
	return error_at(text, at, "unknown %s '%.*s'; choose from %s", what, (int)strcspn(at, ","),
			at, text_string(&choices));
}

static struct error *parse_list(const char *text, const char *at, const char *what,
				const char *const *names, struct sort_keys *out)
{
	for (;; at++) {
		size_t length = strcspn(at, ",");
		unsigned index = 0;

		/* The column's heading is "Calls". */
		size_t name_length = length - is_name("calls", at, length);

		while (names[index] && !is_name(names[index], at, name_length))
			index++;
		if (!names[index])
			return unknown_name(text, at, what, names);
		vec_push(out, index);
		at += length;
		if (!*at)
			return NULL;
	}
}

struct error *fields_parse(const char *text, const struct field_names *fields, uint32_t *chosen)
{
	*chosen = !text || *text == '+' ? fields->defaults : 0;
	if (!text || strcmp(text, "none") == 0)
		return NULL;
	if (strcmp(text, "all") == 0) {
		*chosen = fields->all;
		return NULL;
	}

	auto_vec struct sort_keys listed = {};
	struct error *err =
		parse_list(text, text + (*text == '+'), "field", fields->names, &listed);

	vec_for_each(index, &listed)
		*chosen |= FIELD_BIT(*index);
	return err ? error_wrap(err, "-f") : NULL;
}

struct error *names_parse(const char *text, const char *what, const char *const *names,
			  struct sort_keys *out)
{
	return parse_list(text, text, what, names, out);
}

struct error *sort_keys_parse(const char *text, const char *const *names, struct sort_keys *out)
{
	struct error *err = names_parse(text, "sort key", names, out);

	return err ? error_wrap(err, "-s") : NULL;
}

struct error *format_parse(const char *text, const char *command, const char *const *names,
			   int *format)
{
	*format = 0;

	struct error *err = text ? choice_find(text, names, format) : NULL;

	return err ? error_wrap(err, "--format of %s", command) : NULL;
}
