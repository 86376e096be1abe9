#include "binary/elf/symbols.h"

#include <elf.h>

#include "binary/elf/debug_file.h"
#include "binary/elf/linkage.h"
#include "binary/go/pc_table.h"
#include "utils/sort.h"

struct symbols_storage {
	VEC(struct symbol) symbols;
	VEC(char *) copied_names;
	struct elf_file *debug_file;
	uint64_t *reach; /* for each symbol, the highest end of those up to it */
};

static bool is_label(const struct elf_facts *facts, const Elf64_Sym *symbol)
{
	if (ELF64_ST_TYPE(symbol->st_info) != STT_NOTYPE ||
	    ELF64_ST_BIND(symbol->st_info) == STB_LOCAL || symbol->st_shndx >= facts->section_count)
		return false;

	const struct elf_section *section = &facts->sections[symbol->st_shndx];

	return (section->flags & SHF_EXECINSTR) &&
	       symbol->st_value - section->address < section->size;
}

static const char *without_version(struct symbols_storage *storage, const char *name)
{
	const char *version = strchr(name, '@');

	if (!version)
		return name;
	vec_push(&storage->copied_names, xstrndup(name, (size_t)(version - name)));
	return vec_last(&storage->copied_names);
}

static bool read_entry(const struct elf_file *file, struct cursor *table, Elf64_Sym *out)
{
	Elf32_Sym narrow;

	if (!elf_file_facts(file)->is_32_bit)
		return cursor_copy(table, out, sizeof(*out));
	if (!cursor_copy(table, &narrow, sizeof(narrow)))
		return false;
	*out = (Elf64_Sym){ narrow.st_name,  narrow.st_info,  narrow.st_other,
			    narrow.st_shndx, narrow.st_value, narrow.st_size };
	return true;
}

static void add_table(struct symbols_storage *storage, const struct elf_file *file,
		      struct cursor table, struct cursor strings)
{
	Elf64_Sym entry;

	/* With a NUL at the very end, every offset starts a whole text. */
	while (cursor_left(&strings) && strings.end[-1])
		strings.end--;
	vec_reserve(&storage->symbols,
		    storage->symbols.count + cursor_left(&table) / sizeof(entry));
	while (read_entry(file, &table, &entry)) {
		unsigned type = ELF64_ST_TYPE(entry.st_info);
		bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;

		if (entry.st_shndx == SHN_UNDEF || entry.st_shndx == SHN_ABS || !entry.st_value ||
		    entry.st_name >= cursor_left(&strings) || !strings.at[entry.st_name])
			continue;
		if (!is_function && type != STT_OBJECT && !is_label(elf_file_facts(file), &entry))
			continue;

		struct symbol symbol = {
			.address = entry.st_value,
			.size = MIN(entry.st_size, UINT64_MAX - entry.st_value),
			.name = without_version(storage, (const char *)strings.at + entry.st_name),
			.is_function = is_function,
			.is_exported = ELF64_ST_BIND(entry.st_info) != STB_LOCAL,
			.is_weak = ELF64_ST_BIND(entry.st_info) == STB_WEAK,
			.is_ifunc = type == STT_GNU_IFUNC,
		};

		vec_push(&storage->symbols, symbol);
	}
}

static void add_section(struct symbols_storage *storage, const struct elf_file *file,
			const char *name)
{
	const struct elf_section *table = file ? elf_file_section(file, name) : NULL;

	if (!table || table->link >= elf_file_facts(file)->section_count)
		return;

	const struct elf_section *strings = &elf_file_facts(file)->sections[table->link];

	add_table(storage, file, cursor_over(table->data, table->size),
		  cursor_over(strings->data, strings->size));
}

static int compare_aliases(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;
	int order = COMPARE(b->is_function, a->is_function);

	if (!order)
		order = COMPARE(b->is_exported, a->is_exported);
	if (!order)
		order = COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
	if (!order)
		order = COMPARE(strlen(a->name), strlen(b->name));
	return order ? order : strcmp(a->name, b->name);
}

static uint64_t end_of(const struct symbol *symbol)
{
	return symbol->address + MAX(symbol->size, 1);
}

/* Sorts, and drops the names that two tables, or two versions, both give. */
static void finish(struct symbols_storage *storage, struct symbols *out)
{
	struct symbol *items = vec_reserve(&storage->symbols, 0);
	size_t count = storage->symbols.count, kept = 0;
	uint64_t reach = 0;

	sort_by_leading_key(items, count, sizeof(*items));
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && items[end].address == items[first].address)
			end++;
		if (end - first > 1)
			qsort(items + first, end - first, sizeof(*items), compare_aliases);
		items[kept++] = items[first];
		for (size_t i = first + 1; i < end; i++)
			if (strcmp(items[i].name, items[kept - 1].name) != 0)
				items[kept++] = items[i];
	}
	storage->reach = xcalloc(kept + 1, sizeof(*storage->reach));
	for (size_t i = 0; i < kept; i++) {
		reach = MAX(reach, end_of(&items[i]));
		storage->reach[i] = reach;
	}
	*out = (struct symbols){ .items = items, .count = kept, .storage = storage };
}

/* Go's own names replace the linker's, so that they are the same in a stripped file. */
static void add_go_functions(struct symbols_storage *storage, const struct elf_file *file)
{
	auto_cleanup(go_table_free) struct go_table table;
	size_t kept = 0;

	if (!go_table_read_file(file, &table))
		return;
	vec_for_each(symbol, &storage->symbols)
		if (!go_table_find(&table, symbol->address))
			storage->symbols.items[kept++] = *symbol;
	storage->symbols.count = kept;
	vec_for_each(function, &table.functions)
		vec_push(&storage->symbols, { function->address, function->size, function->name,
					      .is_function = true });
}

void symbols_load(struct elf_file *file, const char *directory, struct symbols *out)
{
	struct symbols_storage *storage = xcalloc(1, sizeof(*storage));
	bool is_stripped = !debug_file_holds(file, DEBUG_SYMBOLS);

	/* The file's own table may have lost its local names, so the user's directory counts. */
	if (is_stripped || directory)
		storage->debug_file = debug_file_find(file, directory, DEBUG_SYMBOLS);
	if (is_stripped && !storage->debug_file)
		storage->debug_file = debug_file_unpack_embedded(file);
	add_section(storage, storage->debug_file ? storage->debug_file : file, ".symtab");
	if (is_stripped && elf_file_facts(file)->is_32_bit)
		add_section(storage, file, ".dynsym");
	else if (is_stripped)
		add_table(storage, file, linkage_symbol_table(file),
			  elf_file_bytes(file, elf_file_dynamic(file, DT_STRTAB)));
	add_go_functions(storage, file);
	finish(storage, out);
}

bool symbols_load_by_build_id(const char *path, const char *build_id, const char *directory,
			      struct symbols *out)
{
	struct elf_file *file =
		debug_file_find_by_build_id(path, build_id, directory, DEBUG_SYMBOLS);

	*out = (struct symbols){};
	if (!file)
		return false;

	struct symbols_storage *storage = xcalloc(1, sizeof(*storage));

	storage->debug_file = file;
	add_section(storage, file, ".symtab");
	finish(storage, out);
	return true;
}

void symbols_add(struct symbols *symbols, const struct symbol *items, size_t count)
{
	struct symbols_storage *storage = symbols->storage;

	storage->symbols.count = symbols->count;
	for (size_t i = 0; i < count; i++)
		vec_push(&storage->symbols, items[i]);
	free(storage->reach);
	finish(storage, symbols);
}

void symbols_free(struct symbols *symbols)
{
	struct symbols_storage *storage = symbols->storage;

	*symbols = (struct symbols){};
	if (!storage)
		return;
	vec_for_each(name, &storage->copied_names)
		free(*name);
	vec_free(&storage->copied_names);
	vec_free(&storage->symbols);
	elf_file_close(storage->debug_file);
	free(storage->reach);
	free(storage);
}

const struct symbol *symbols_find(const struct symbols *symbols, uint64_t address)
{
	const struct symbol *found = NULL;
	size_t end = sort_count_up_to(symbols->items, symbols->count, sizeof(*found), address);

	/* Of nested symbols the innermost wins, and of its names the first. */
	while (end-- && symbols->storage->reach[end] > address) {
		const struct symbol *symbol = &symbols->items[end];

		if (found && symbol->address != found->address)
			break;
		if (address < end_of(symbol))
			found = symbol;
	}
	return found;
}

const struct symbol *symbols_find_unsized(const struct symbols *symbols,
					  const struct elf_file *file, uint64_t address)
{
	const struct elf_facts *facts = elf_file_facts(file);
	size_t end =
		sort_count_up_to(symbols->items, symbols->count, sizeof(struct symbol), address);
	const struct symbol *symbol =
		end ? symbols_find(symbols, symbols->items[end - 1].address) : NULL;

	for (size_t i = 0; symbol && !symbol->size && i < facts->section_count; i++) {
		const struct elf_section *section = &facts->sections[i];

		if ((section->flags & SHF_EXECINSTR) && symbol->address >= section->address &&
		    address - section->address < section->size)
			return symbol;
	}
	return NULL;
}

const struct symbol *symbols_find_function(const struct symbols *symbols, const char *name)
{
	const struct symbol *found = NULL;

	for (size_t i = 0; i < symbols->count && !(found && found->is_exported); i++) {
		const struct symbol *symbol = &symbols->items[i];

		if (symbol->is_function && *symbol->name == *name && !strcmp(symbol->name, name) &&
		    (!found || symbol->is_exported))
			found = symbol;
	}
	return found;
}
