#include "trace/uftrace/tables.h"

#include <ctype.h>

#include "binary/elf/debug_file.h"
#include "utils/sort.h"
#include "utils/text.h"

#define PAGE_SIZE_IN_MAPS 4096

static bool describes_other_build(const char *text, const char *build_id)
{
	static const char mark[] = "\n# build-id: ";
	const char *stated = strstr(text, mark);

	stated = stated ? stated + strlen(mark) : "";
	return strncmp(stated, build_id, MIN(strcspn(stated, "\r\n"), strlen(build_id))) != 0;
}

/* If two modules have one base name, the files of the second have part of its build id too. */
static char *read_table(const struct tables *tables, struct folder *folder, const char *ending)
{
	auto_free char *name = xasprintf("%s.%s", path_base(tables->path), ending);
	auto_free char *text = folder->path ? file_lines(folder, name, 0) : NULL;

	if (!text || !describes_other_build(text, tables->build_id))
		return take_pointer(text);

	auto_free char *second_name =
		xasprintf("%s-%.4s.%s", path_base(tables->path), tables->build_id, ending);

	return file_lines(folder, second_name, 0);
}

static void read_symbol(struct tables *tables, const char *line)
{
	char *at;
	struct table_symbol symbol = { .offset = strtoull(line, &at, 16), .size = UINT64_MAX };

	if (at == line || *at++ != ' ')
		return;
	if (isdigit((unsigned char)*at)) {
		symbol.size = strtoull(at, &at, 16);
		at += *at == ' ';
	}
	if (!at[0] || at[1] != ' ' || !at[2])
		return;
	symbol.type = at[0];
	symbol.name = at + 2;
	at[2 + strcspn(symbol.name, "\t")] = '\0';
	vec_push(&tables->symbols, symbol);
}

/* Keeps the last name at each offset. A symbol without a size reaches to the next one. */
static void settle_symbols(struct tables *tables)
{
	struct table_symbol *symbols = tables->symbols.items;
	size_t count = tables->symbols.count, kept = 0;

	sort_by_leading_key(symbols, count, sizeof(*symbols));
	for (size_t i = 0; i < count; i++) {
		bool has_next = i + 1 < count;

		if (has_next && symbols[i + 1].offset == symbols[i].offset) {
			if (symbols[i + 1].type == '?')
				symbols[i + 1] = symbols[i];
			continue;
		}
		if (symbols[i].size == UINT64_MAX)
			symbols[i].size = has_next ? symbols[i + 1].offset - symbols[i].offset : 1;
		if (symbols[i].type != '?')
			symbols[kept++] = symbols[i];
	}
	tables->symbols.count = kept;
}

static void read_detail(struct tables *tables, const char *line)
{
	if (!line[0] || line[1] != ':' || line[2] != ' ')
		return;

	const char *value = line + 3;
	char *end;

	if (*line == 'E')
		vec_push(&tables->enums, value);
	if (*line == 'F')
		vec_push(&tables->details, { .offset = strtoull(value, NULL, 16) });
	if (!tables->details.count)
		return;

	struct table_details *details = &vec_last(&tables->details);

	if (*line == 'A')
		details->arguments = value;
	if (*line == 'R')
		details->result = value;
	if (*line == 'L') {
		details->line = (uint32_t)strtoul(value, &end, 10);
		details->file = *end == ' ' ? end + 1 : NULL;
	}
}

void tables_load(struct tables *tables, struct folder *folder, const char *symbol_directory,
		 const char *path, const char *build_id)
{
	auto_cleanup(folder_free) struct folder given = { .path = symbol_directory };

	*tables = (struct tables){ path, build_id, .symbol_directory = symbol_directory };
	tables->symbol_text =
		read_table(tables, &given, "sym") ?: read_table(tables, folder, "sym");
	tables->debug_text = read_table(tables, &given, "dbg") ?: read_table(tables, folder, "dbg");
	folder->failure = folder->failure ?: take_pointer(given.failure);
	for (char *rest = tables->symbol_text, *line; (line = next_line(&rest));)
		read_symbol(tables, line);
	settle_symbols(tables);
	for (char *rest = tables->debug_text, *line; (line = next_line(&rest));)
		read_detail(tables, line);
	sort_by_leading_key(tables->details.items, tables->details.count,
			    sizeof(*tables->details.items));
}

void tables_free(struct tables *tables)
{
	vec_free(&tables->symbols);
	vec_free(&tables->details);
	vec_free(&tables->enums);
	free(tables->symbol_text);
	free(tables->debug_text);
	if (tables->own_symbols.storage)
		symbols_free(&tables->own_symbols);
	if (tables->lines)
		source_lines_close(tables->lines);
	elf_file_close(tables->file);
}

/* The file's own address of offset 0. */
static uint64_t first_address(const struct elf_file *file)
{
	const struct elf_facts *facts = elf_file_facts(file);

	return facts->segment_count ? align_down(facts->segments[0].address, PAGE_SIZE_IN_MAPS) : 0;
}

static void seek_symbols(struct tables *tables)
{
	auto_elf_file struct elf_file *file = debug_file_find_by_build_id(
		tables->path, tables->build_id, tables->symbol_directory, DEBUG_SYMBOLS);
	struct symbols *own = &tables->own_symbols;

	tables->has_sought_symbols = true;
	if (!file || !symbols_load_by_build_id(tables->path, tables->build_id,
					       tables->symbol_directory, own))
		return;
	/* Backwards, for the name to show comes first there and last here. */
	for (size_t i = own->count; i-- > 0;)
		vec_push(&tables->symbols,
			 { own->items[i].address - first_address(file), own->items[i].size,
			   own->items[i].name, own->items[i].is_function ? 'T' : 'D' });
	settle_symbols(tables);
}

const struct table_symbol *tables_find(struct tables *tables, uint64_t offset)
{
	if (!tables->symbol_text && !tables->has_sought_symbols)
		seek_symbols(tables);

	size_t count = sort_count_up_to(tables->symbols.items, tables->symbols.count,
					sizeof(*tables->symbols.items), offset);
	const struct table_symbol *symbol = count ? &tables->symbols.items[count - 1] : NULL;

	return symbol && offset - symbol->offset < MAX(symbol->size, 1) ? symbol : NULL;
}

const struct table_details *tables_details(const struct tables *tables,
					   const struct table_symbol *symbol)
{
	const struct table_details *all = tables->details.items;
	size_t count = sort_count_up_to(all, tables->details.count, sizeof(*all), symbol->offset);

	return count && all[count - 1].offset == symbol->offset ? &all[count - 1] : NULL;
}

bool tables_find_line(struct tables *tables, uint64_t offset, bool is_statement, const char **file,
		      unsigned *line)
{
	if (!tables->has_sought_lines) {
		tables->has_sought_lines = true;
		tables->file = debug_file_find_by_build_id(tables->path, tables->build_id,
							   tables->symbol_directory, DEBUG_DWARF);
		if (tables->file)
			tables->lines = source_lines_open(tables->file, tables->symbol_directory);
	}
	if (!tables->lines)
		return false;
	return (is_statement ? source_lines_find_statement : source_lines_find)(
		tables->lines, first_address(tables->file) + offset, file, line);
}
