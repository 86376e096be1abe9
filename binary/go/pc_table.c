#include "binary/go/pc_table.h"

#include "utils/sort.h"

#define BUILD_ID_NOTE 4
#define WORD sizeof(uint64_t)

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define MAGIC_1_2 0xfffffffb
#define MAGIC_1_16 0xfffffffa

/* In runtime.moduledata, which begins with pointers to the header and to the names. */
#define TEXT_WORD 22

enum function_flags {
	TOP_FRAME = 1 << 0,
	WRITES_SP = 1 << 1,
	ASSEMBLY = 1 << 2,
};

struct header {
	uint32_t magic;
	uint8_t zeros[2], instruction_unit, pointer_size;
	uint64_t function_count, file_count, unused;
	uint64_t names_at, units_at, files_at, values_at, functions_at;
};

/* The start of runtime._func. */
struct entry {
	uint32_t offset, name_at, arguments_size, defer_return;
	uint32_t frame_sizes_at, files_at, lines_at, table_count, unit;
};

bool go_has_built(const struct elf_file *file)
{
	return elf_file_note(file, "Go", BUILD_ID_NOTE).at ||
	       elf_file_section(file, ".go.buildinfo") || elf_file_section(file, ".gopclntab");
}

static const struct elf_section *section_of_table(const struct elf_file *file)
{
	return elf_file_section(file, ".gopclntab")
		       ?: elf_file_section(file, ".data.rel.ro.gopclntab");
}

bool go_is_too_old(const struct elf_file *file)
{
	const struct elf_section *section = section_of_table(file);
	struct cursor bytes = cursor_over(section ? section->data : NULL, sizeof(uint32_t));
	uint64_t magic = section && section->size >= sizeof(uint32_t)
				 ? cursor_uint(&bytes, sizeof(uint32_t))
				 : 0;

	return magic == MAGIC_1_2 || magic == MAGIC_1_16;
}

static struct cursor from_offset(struct cursor bytes, uint64_t offset)
{
	cursor_take(&bytes, offset);
	return bytes;
}

/* 0 unless the runtime uses this table: a program may hold another program as data. */
static uint64_t find_text(const struct go_pointers *pointers, uint64_t table, uint64_t names_at)
{
	auto_vec struct go_places places = {};

	go_pointers_find(pointers, table, &places);
	vec_for_each(module, &places)
		if (go_pointer_at(pointers, *module + WORD) == table + names_at)
			return go_pointer_at(pointers, *module + TEXT_WORD * WORD);
	return 0;
}

/* The linker also lists C functions, which have no table of frame sizes. */
static void add_function(const struct header *header, struct cursor whole, uint64_t entry_at,
			 struct go_function function, struct go_table *out)
{
	struct cursor bytes = from_offset(whole, header->functions_at + entry_at);
	struct entry entry;

	if (!cursor_copy(&bytes, &entry, sizeof(entry)) || !entry.frame_sizes_at)
		return;

	/* The first line, since Go 1.20, and the kind of function. */
	cursor_take(&bytes, (header->magic == MAGIC_1_20) * sizeof(uint32_t) + 1);

	uint64_t flags = cursor_uint(&bytes, 1);
	struct cursor name = from_offset(whole, header->names_at + entry.name_at);

	function.name = cursor_string(&name);
	function.unit = entry.unit;
	function.files_at = entry.files_at;
	function.lines_at = entry.lines_at;
	function.is_assembly = flags & ASSEMBLY;
	function.is_special = flags & (TOP_FRAME | WRITES_SP);
	vec_push(&out->functions, function);
}

static bool read_at(const struct go_pointers *pointers, uint64_t address, struct go_table *out)
{
	struct cursor whole = elf_file_bytes(pointers->file, address), rest = whole;
	struct header header;

	if (!cursor_copy(&rest, &header, sizeof(header)) || header.pointer_size != WORD ||
	    (header.magic != MAGIC_1_18 && header.magic != MAGIC_1_20))
		return false;

	uint64_t text = find_text(pointers, address, header.names_at);
	struct cursor index = from_offset(whole, header.functions_at);
	uint64_t start = cursor_uint(&index, sizeof(uint32_t));

	*out = (struct go_table){ .start = text + start,
				  .units = from_offset(whole, header.units_at),
				  .files = from_offset(whole, header.files_at),
				  .values = from_offset(whole, header.values_at),
				  .instruction_unit = header.instruction_unit };
	for (uint64_t i = 0; text && i < header.function_count; i++) {
		uint64_t entry_at = cursor_uint(&index, sizeof(uint32_t));
		uint64_t end = cursor_uint(&index, sizeof(uint32_t));

		if (index.failed || end < start)
			break;
		if (end > start)
			add_function(&header, whole, entry_at,
				     (struct go_function){ text + start, .size = end - start },
				     out);
		start = end;
	}
	out->end = text + start;
	return out->functions.count;
}

/* Another linker than Go's merges the section into one of its own. */
static void find_headers(const struct elf_file *file, struct go_places *out)
{
	const struct elf_section *section = section_of_table(file);
	const uint32_t magics[] = { MAGIC_1_20, MAGIC_1_18 };

	if (section)
		vec_push(out, section->address);
	for (size_t i = 0; !section && i < ARRAY_SIZE(magics); i++) {
		auto_vec struct go_places places = {};

		go_find_bytes(file, &(struct header){ .magic = magics[i] },
			      offsetof(struct header, instruction_unit), &places);
		vec_for_each(place, &places)
			vec_push(out, *place);
	}
}

bool go_table_read(const struct go_pointers *pointers, struct go_table *out)
{
	auto_vec struct go_places headers = {};

	find_headers(pointers->file, &headers);
	vec_for_each(header, &headers)
		if (read_at(pointers, *header, out))
			return true;
	*out = (struct go_table){};
	return false;
}

bool go_table_read_file(const struct elf_file *file, struct go_table *out)
{
	*out = (struct go_table){};
	if (!go_has_built(file))
		return false;

	auto_cleanup(go_pointers_close) struct go_pointers pointers = go_pointers_open(file);

	return go_table_read(&pointers, out);
}

void go_table_free(struct go_table *table)
{
	vec_free(&table->functions);
}

const struct go_function *go_table_find(const struct go_table *table, uint64_t address)
{
	size_t count = sort_count_up_to(table->functions.items, table->functions.count,
					sizeof(struct go_function), address);
	const struct go_function *function = count ? &table->functions.items[count - 1] : NULL;

	return function && address - function->address < function->size ? function : NULL;
}

/* A table is pairs of varints: the change of the value, zigzagged, and how far that holds. */
static int64_t value_at(const struct go_table *table, uint32_t table_at, uint64_t offset)
{
	struct cursor pairs = from_offset(table->values, table_at);
	uint64_t value = UINT64_MAX, end = 0;

	for (uint64_t change; table_at && !pairs.failed;) {
		if (!(change = cursor_varint(&pairs)) && end)
			break;
		value += change >> 1 ^ -(change & 1);
		end += cursor_varint(&pairs) * table->instruction_unit;
		if (offset < end)
			return (int64_t)value;
	}
	return -1;
}

const char *go_table_find_line(const struct go_table *table, uint64_t address, unsigned *line)
{
	const struct go_function *function = go_table_find(table, address);

	if (!function)
		return NULL;

	int64_t file = value_at(table, function->files_at, address - function->address);
	int64_t number = value_at(table, function->lines_at, address - function->address);
	struct cursor place =
		from_offset(table->units, (function->unit + (uint64_t)file) * sizeof(uint32_t));
	struct cursor name = from_offset(table->files, cursor_uint(&place, sizeof(uint32_t)));
	const char *path = cursor_string(&name);

	*line = (unsigned)MAX(number, 0);
	return file >= 0 && !place.failed && *path ? path : NULL;
}
