#include "trace/sampled_addresses.h"

void sampled_addresses_free(struct sampled_addresses *addresses)
{
	vec_free(&addresses->all);
	vec_free(&addresses->lines);
	text_pool_free(&addresses->texts);
	map_free(&addresses->known_texts);
}

static const char *keep_text(struct sampled_addresses *addresses, const char *text)
{
	if (!text || !*text)
		return NULL;
	for (uint64_t key = hash_bytes(text, strlen(text));; key++) {
		uint64_t *known = map_insert(&addresses->known_texts, key);

		if (!*known)
			*known = (uint64_t)text_pool_add(&addresses->texts, text);
		if (!strcmp((const char *)*known, text))
			return (const char *)*known;
	}
}

void sampled_addresses_add_line(struct sampled_addresses *addresses,
				struct sampled_address *address, struct source_frame frame)
{
	frame.name = keep_text(addresses, frame.name);
	frame.path = frame.line ? keep_text(addresses, frame.path) : NULL;
	frame.definition_path = keep_text(addresses, frame.definition_path);
	if (!address->line_count++)
		address->first_line = (uint32_t)addresses->lines.count;
	vec_push(&addresses->lines, { frame, .function = address->function });
}

void sampled_addresses_read(struct sampled_addresses *addresses, struct cursor *fields,
			    size_t function_count)
{
	uint64_t id = cursor_varint(fields);
	uint64_t function = cursor_varint(fields);
	uint64_t address = cursor_varint(fields);

	fields->failed |= id != addresses->all.count || function >= function_count;
	if (!fields->failed)
		vec_push(&addresses->all, { address, .function = (uint32_t)function });
}

void sampled_addresses_read_lines(struct sampled_addresses *addresses, struct cursor *fields)
{
	uint64_t id = cursor_varint(fields);
	uint64_t count = cursor_varint(fields);

	fields->failed |= id >= addresses->all.count || addresses->all.items[id].line_count;
	for (; count && !fields->failed; count--) {
		struct source_frame frame;

		frame.name = cursor_string(fields);
		frame.path = cursor_string(fields);
		frame.line = (unsigned)cursor_varint(fields);
		frame.definition_path = cursor_string(fields);
		frame.definition_line = (unsigned)cursor_varint(fields);
		if (!fields->failed)
			sampled_addresses_add_line(addresses, &addresses->all.items[id], frame);
	}
}
