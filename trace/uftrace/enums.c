#include "trace/uftrace/enums.h"

#include "utils/text.h"

static char *read_name(const char **at, const char *ends)
{
	const char *start = *at + strspn(*at, " ");
	size_t length = strcspn(start, ends);

	*at = start + length;
	while (length && start[length - 1] == ' ')
		length--;
	return xstrndup(start, length);
}

static const char *read_enumerators(const char *at, struct enum_definition *definition)
{
	for (uint64_t value = 0; *at && *at != '}'; value++) {
		at++;

		auto_free char *name = read_name(&at, "=,}");

		if (*at == '=')
			value = strtoull(at + 1, NULL, 0);
		at += strcspn(at, ",}");
		if (*name)
			vec_push(&definition->enumerators,
				 { .name = take_pointer(name), .value = (int64_t)value });
	}
	return at;
}

void enums_add(struct enums *enums, const char *text)
{
	while ((text = strstr(text, "enum "))) {
		text += strlen("enum ");

		struct enum_definition definition = { .name = read_name(&text, "{") };

		text = read_enumerators(text, &definition);
		vec_push(&enums->all, definition);
		*map_insert(&enums->by_name, hash_bytes(definition.name, strlen(definition.name))) =
			enums->all.count;
	}
}

void enums_free(struct enums *enums)
{
	vec_for_each(definition, &enums->all) {
		vec_for_each(enumerator, &definition->enumerators)
			free((char *)enumerator->name);
		vec_free(&definition->enumerators);
		free(definition->name);
	}
	vec_free(&enums->all);
	map_free(&enums->by_name);
}

bool enums_name_value(const struct enums *enums, const char *name, uint64_t bits,
		      struct bytes *text)
{
	const uint64_t *number = map_find(&enums->by_name, hash_bytes(name, strlen(name)));

	if (!number)
		return false;

	const struct enum_definition *definition = &enums->all.items[*number - 1];
	const struct type type = { .enumerators = definition->enumerators.items,
				   .enumerator_count = definition->enumerators.count,
				   .enum_style = ENUM_SUM };
	/* A negative int may come without its sign extended. */
	bool is_negative_int = bits > INT32_MAX && bits <= UINT32_MAX;

	return (is_negative_int && type_name_value(&type, (int32_t)bits, text)) ||
	       type_name_value(&type, (int64_t)bits, text);
}
