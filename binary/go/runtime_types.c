#include "binary/go/runtime_types.h"

#include "utils/bytes.h"

#define WORD sizeof(uint64_t)

/* A field is described by three words: its name, its type and its offset. */
#define FIELD_SIZE (3 * WORD)
#define MOST_FIELDS 128

/* A field by which a struct is recognised, and a later one that only that struct has. */
struct known_field {
	const char *name;
	uint64_t offset;
	const char *later;
	uint64_t distance; /* of that, in fields */
};

/* Where a struct's fields are described, from the known one on. */
struct fields {
	const struct go_pointers *pointers;
	uint64_t first; /* or 0 */
	unsigned shift; /* Go 1.18 keeps a flag in the lowest bit of an offset */
};

/* A name is a byte of flags, its length and its letters. */
static bool has_name(const struct go_pointers *pointers, uint64_t field, const char *name)
{
	struct cursor bytes = elf_file_bytes(pointers->file, go_pointer_at(pointers, field) + 1);
	struct cursor letters = cursor_blob(&bytes);

	return cursor_left(&letters) == strlen(name) && !memcmp(letters.at, name, strlen(name));
}

static uint64_t offset_of(struct fields fields, const char *name)
{
	for (uint64_t at = 0; fields.first && at < MOST_FIELDS * FIELD_SIZE; at += FIELD_SIZE)
		if (has_name(fields.pointers, fields.first + at, name))
			return go_pointer_at(fields.pointers, fields.first + at + 2 * WORD) >>
			       fields.shift;
	return 0;
}

static struct fields find_struct(const struct go_pointers *pointers, struct known_field known)
{
	auto_vec struct go_places names = {};
	auto_vec struct bytes name = {};

	bytes_add_varint(&name, 0);
	bytes_add_blob(&name, known.name, strlen(known.name));
	go_find_bytes(pointers->file, name.items, name.count, &names);
	vec_for_each(address, &names) {
		auto_vec struct go_places places = {};

		go_pointers_find(pointers, *address, &places);
		vec_for_each(place, &places) {
			uint64_t offset = go_pointer_at(pointers, *place + 2 * WORD);
			struct fields fields = { pointers, *place, offset != known.offset };

			if (offset == known.offset << fields.shift &&
			    has_name(pointers, *place + known.distance * FIELD_SIZE, known.later))
				return fields;
		}
	}
	return (struct fields){};
}

bool go_runtime_types_read(const struct go_pointers *pointers, struct go_runtime_types *out)
{
	struct fields g =
		find_struct(pointers, (struct known_field){ "stackguard0", 2 * WORD, "_panic", 2 });
	struct fields m =
		find_struct(pointers, (struct known_field){ "morebuf", WORD, "divmod", 1 });

	*out = (struct go_runtime_types){ offset_of(g, "m"),    offset_of(g, "sched"),
					  offset_of(g, "goid"), offset_of(g, "startpc"),
					  offset_of(m, "tls"),  g.shift };
	return out->g_m && out->g_sched && out->g_goid && out->g_startpc && out->m_tls;
}
