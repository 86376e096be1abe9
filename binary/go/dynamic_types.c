#include "binary/go/dynamic_types.h"

#include "binary/go/runtime_types.h"

#define WORD sizeof(uint64_t)
#define KIND_MASK 0x1f
#define NAME_HAS_EXTRA_STAR 2

enum kind {
	KIND_BOOL = 1,
	KIND_INT,
	KIND_INT64 = 6,
	KIND_UINT,
	KIND_UINTPTR = 12,
	KIND_FLOAT32,
	KIND_FLOAT64,
	KIND_POINTER = 22,
	KIND_STRING = 24,
	KIND_STRUCT,
};

/* abi.Type. For a pointer, that of its target follows; for a struct, a name and its fields. */
struct description {
	uint64_t size, pointer_bytes;
	uint32_t hash;
	uint8_t flags, alignment, field_alignment, kind;
	uint64_t equal, collector_data;
	uint32_t name_at, pointer_at;
};

struct go_dynamic_types {
	struct go_pointers pointers;
	uint64_t start, end;
	unsigned offset_shift;
	struct map known; /* by address */
};

struct go_dynamic_types *go_dynamic_types_open(const struct elf_file *file,
					       const struct symbols *symbols)
{
	struct go_dynamic_types types = {};
	struct go_runtime_types runtime;

	for (size_t i = 0; i < symbols->count; i++) {
		if (!strcmp(symbols->items[i].name, "runtime.types"))
			types.start = symbols->items[i].address;
		if (!strcmp(symbols->items[i].name, "runtime.etypes"))
			types.end = symbols->items[i].address;
	}
	if (!types.start)
		return NULL;
	types.pointers = go_pointers_open(file);
	go_runtime_types_read(&types.pointers, &runtime);
	types.offset_shift = runtime.offset_shift;
	return memcpy(xmalloc(sizeof(types)), &types, sizeof(types));
}

void go_dynamic_types_close(struct go_dynamic_types *types)
{
	if (!types)
		return;
	map_for_each(entry, &types->known) {
		struct go_dynamic_type *type = (struct go_dynamic_type *)entry->value;

		for (size_t i = 0; i < type->part_count; i++)
			free(type->parts[i].name);
		free(type->name);
		free(type);
	}
	map_free(&types->known);
	go_pointers_close(&types->pointers);
	free(types);
}

static struct description description_at(const struct go_dynamic_types *types, uint64_t address)
{
	struct cursor bytes = elf_file_bytes(types->pointers.file, address);
	struct description description = {};

	cursor_copy(&bytes, &description, sizeof(description));
	description.kind &= KIND_MASK;
	return description;
}

static char *name_at(const struct go_dynamic_types *types, uint64_t address, bool skips_star)
{
	struct cursor bytes = elf_file_bytes(types->pointers.file, address + 1);
	struct cursor letters = cursor_blob(&bytes);

	cursor_take(&letters, skips_star);
	return xstrndup((const char *)letters.at, cursor_left(&letters));
}

/* False for a type that is not shown. A string is read only at a multiple of its size. */
static bool add_part(const struct go_dynamic_types *types, uint64_t address, uint64_t offset,
		     struct go_dynamic_type *out)
{
	struct description type = description_at(types, address);
	struct go_part part = { .offset = (uint8_t)offset, .size = (uint8_t)type.size };

	if (type.kind == KIND_BOOL)
		part.kind = GO_PART_BOOL;
	else if (type.kind >= KIND_INT && type.kind <= KIND_UINTPTR)
		part.kind = type.kind <= KIND_INT64 ? GO_PART_SIGNED : GO_PART_UNSIGNED;
	else if (type.kind == KIND_FLOAT32 || type.kind == KIND_FLOAT64)
		part.kind = GO_PART_FLOAT;
	else if (type.kind == KIND_STRING)
		part.kind = GO_PART_STRING;
	else
		return false;
	if (!type.size || type.size > 2 * WORD || offset % type.size ||
	    offset > GO_VALUE_HEAD_SIZE - type.size || out->part_count == ARRAY_SIZE(out->parts))
		return false;
	out->parts[out->part_count++] = part;
	return true;
}

static void add_fields(const struct go_dynamic_types *types, uint64_t address,
		       struct go_dynamic_type *out)
{
	const struct go_pointers *pointers = &types->pointers;
	uint64_t slice = address + sizeof(struct description) + WORD;
	uint64_t field = go_pointer_at(pointers, slice),
		 count = go_pointer_at(pointers, slice + WORD);

	for (uint64_t i = 0; i < MIN(count, GO_VALUE_HEAD_SIZE); i++, field += 3 * WORD) {
		if (add_part(types, go_pointer_at(pointers, field + WORD),
			     go_pointer_at(pointers, field + 2 * WORD) >> types->offset_shift, out))
			out->parts[out->part_count - 1].name =
				name_at(types, go_pointer_at(pointers, field), false);
		else
			out->has_more = true;
	}
}

const struct go_dynamic_type *go_dynamic_types_find(struct go_dynamic_types *types,
						    uint64_t address)
{
	if (address < types->start || address >= types->end)
		return NULL;

	uint64_t *known = map_insert(&types->known, address);

	if (*known)
		return (const struct go_dynamic_type *)*known;

	struct go_dynamic_type *type = xcalloc(1, sizeof(*type));
	struct description own = description_at(types, address);

	*known = (uint64_t)type;
	type->name = name_at(types, types->start + own.name_at, own.flags & NAME_HAS_EXTRA_STAR);
	if (own.kind == KIND_POINTER)
		address = go_pointer_at(&types->pointers, address + sizeof(own));
	if (description_at(types, address).kind == KIND_STRUCT)
		add_fields(types, address, type);
	else
		type->has_more = !add_part(types, address, 0, type);
	return type;
}
