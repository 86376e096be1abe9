#include "binary/elf/linkage.h"

#include <elf.h>

#include "arch/arch.h"
#include "utils/sort.h"

#ifndef DT_RELR
#define DT_RELRSZ 35
#define DT_RELR 36
#endif

enum {
	VERSION_IS_HIDDEN = 0x8000,
};

/* Everything from the table that a dynamic entry names to the end of its segment. */
static struct cursor table_at(const struct elf_file *file, int64_t tag)
{
	uint64_t address = elf_file_dynamic(file, tag);

	return address ? elf_file_bytes(file, address) : cursor_over(NULL, 0);
}

static struct cursor sized_table_at(const struct elf_file *file, int64_t tag, int64_t size_tag)
{
	struct cursor table = table_at(file, tag);
	uint64_t size = elf_file_dynamic(file, size_tag);

	return cursor_over(table.at, MIN(size, cursor_left(&table)));
}

/* 0 past the table's end. */
static uint64_t number_at(struct cursor table, uint64_t index, size_t size)
{
	cursor_take(&table, index * size);
	return cursor_uint(&table, size);
}

static bool symbol_at(struct cursor table, uint64_t index, Elf64_Sym *out)
{
	cursor_take(&table, index * sizeof(*out));
	return cursor_copy(&table, out, sizeof(*out));
}

struct relocations {
	struct cursor plain, plt;
};

static struct relocations relocations_of(const struct elf_file *file)
{
	return (struct relocations){ sized_table_at(file, DT_RELA, DT_RELASZ),
				     sized_table_at(file, DT_JMPREL, DT_PLTRELSZ) };
}

static bool next_relocation(struct relocations *relocations, Elf64_Rela *out)
{
	return cursor_copy(&relocations->plain, out, sizeof(*out)) ||
	       cursor_copy(&relocations->plt, out, sizeof(*out));
}

/* Either kind of hash table. A GNU chain holds hashes, and a System V chain the next index. */
struct hash_table {
	bool is_gnu;
	uint64_t bucket_count;
	uint64_t first_symbol; /* the one that the chains begin with */
	struct cursor buckets, chains;
};

static struct hash_table hash_table_of(const struct elf_file *file)
{
	struct hash_table table = { .is_gnu = elf_file_dynamic(file, DT_GNU_HASH) != 0 };
	struct cursor bytes = table_at(file, table.is_gnu ? DT_GNU_HASH : DT_HASH);

	table.bucket_count = cursor_uint(&bytes, 4);
	if (table.is_gnu) {
		table.first_symbol = cursor_uint(&bytes, 4);

		uint64_t filter_words = cursor_uint(&bytes, 4);

		cursor_take(&bytes, 4 + 8 * filter_words);
		table.buckets = cursor_slice(&bytes, 4 * table.bucket_count);
		table.chains = bytes;
	} else {
		uint64_t symbol_count = cursor_uint(&bytes, 4);

		table.buckets = cursor_slice(&bytes, 4 * table.bucket_count);
		table.chains = cursor_slice(&bytes, 4 * symbol_count);
	}
	if (bytes.failed)
		table.bucket_count = 0;
	return table;
}

static uint32_t gnu_hash(const char *name)
{
	uint32_t hash = 5381;

	for (; *name; name++)
		hash = hash * 33 + (uint8_t)*name;
	return hash;
}

static uint32_t system_v_hash(const char *name)
{
	uint32_t hash = 0;

	for (; *name; name++) {
		hash = (hash << 4) + (uint8_t)*name;
		hash = (hash ^ ((hash >> 24) & 0xf0)) & 0x0fffffff;
	}
	return hash;
}

/* The index of a symbol that may have this name, or 0. */
static uint64_t chain_start(const struct hash_table *table, const char *name)
{
	uint32_t hash = table->is_gnu ? gnu_hash(name) : system_v_hash(name);

	return table->bucket_count ? number_at(table->buckets, hash % table->bucket_count, 4) : 0;
}

static uint64_t chain_next(const struct hash_table *table, uint64_t index)
{
	uint64_t position = index - table->first_symbol;

	if (position >= cursor_left(&table->chains) / 4)
		return 0;

	uint64_t link = number_at(table->chains, position, 4);

	if (!table->is_gnu)
		return link;
	return link & 1 ? 0 : index + 1;
}

/* Without sections, only the tables that refer to symbols tell how many there are. */
static uint64_t infer_symbol_count(const struct elf_file *file)
{
	struct hash_table table = hash_table_of(file);
	struct relocations relocations = relocations_of(file);
	uint64_t last = 0;
	Elf64_Rela relocation;

	if (!table.is_gnu)
		return cursor_left(&table.chains) / 4;
	for (uint64_t i = 0; i < table.bucket_count; i++)
		last = MAX(last, number_at(table.buckets, i, 4));
	while (last && chain_next(&table, last))
		last++;
	while (next_relocation(&relocations, &relocation))
		last = MAX(last, ELF64_R_SYM(relocation.r_info));
	return last + 1;
}

struct cursor linkage_symbol_table(const struct elf_file *file)
{
	const struct elf_section *section = elf_file_section(file, ".dynsym");
	struct cursor table = table_at(file, DT_SYMTAB);
	uint64_t size = section ? section->size : infer_symbol_count(file) * sizeof(Elf64_Sym);

	return cursor_over(table.at, MIN(size, cursor_left(&table)));
}

static bool is_function(const Elf64_Sym *symbol)
{
	return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC ||
	       ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
}

static bool may_be_function(const Elf64_Sym *symbol)
{
	return is_function(symbol) || ELF64_ST_TYPE(symbol->st_info) == STT_NOTYPE;
}

static bool fills_got_slot(const struct elf_file *file, const Elf64_Rela *relocation)
{
	const struct arch_cpu *cpu = elf_file_facts(file)->cpu;
	uint32_t type = ELF64_R_TYPE(relocation->r_info);

	return cpu && (type == cpu->jump_slot_relocation || type == cpu->global_data_relocation);
}

void linkage_imports(struct elf_file *file, struct imports *out)
{
	struct relocations relocations = relocations_of(file);
	struct cursor symbols = table_at(file, DT_SYMTAB);
	Elf64_Rela relocation;
	Elf64_Sym symbol;
	size_t kept = 0;

	*out = (struct imports){};
	while (next_relocation(&relocations, &relocation)) {
		if (!fills_got_slot(file, &relocation) ||
		    !symbol_at(symbols, ELF64_R_SYM(relocation.r_info), &symbol) ||
		    !may_be_function(&symbol))
			continue;

		const char *name = elf_file_dynamic_string(file, symbol.st_name);

		if (*name)
			vec_push(out, (struct import){ relocation.r_offset, name });
	}
	sort_by_leading_key(out->items, out->count, sizeof(struct import));

	/* DT_RELASZ may take in the PLT's relocations as well. */
	vec_for_each(import, out)
		if (!kept || out->items[kept - 1].slot != import->slot)
			out->items[kept++] = *import;
	out->count = kept;
}

uint64_t linkage_variable_slot(const struct elf_file *file, const char *name)
{
	struct relocations relocations = relocations_of(file);
	struct cursor symbols = table_at(file, DT_SYMTAB);
	Elf64_Rela relocation;
	Elf64_Sym symbol;

	while (next_relocation(&relocations, &relocation))
		if (fills_got_slot(file, &relocation) &&
		    symbol_at(symbols, ELF64_R_SYM(relocation.r_info), &symbol) &&
		    !strcmp(elf_file_dynamic_string(file, symbol.st_name), name))
			return relocation.r_offset;
	return 0;
}

bool linkage_relocates(const struct elf_file *file, uint64_t address)
{
	struct relocations relocations = relocations_of(file);
	Elf64_Rela relocation;

	while (next_relocation(&relocations, &relocation))
		if (relocation.r_offset == address)
			return true;
	return false;
}

bool linkage_needs(const struct elf_file *file, const char *name)
{
	struct cursor symbols = linkage_symbol_table(file);
	Elf64_Sym symbol;

	while (cursor_copy(&symbols, &symbol, sizeof(symbol)))
		if (symbol.st_shndx == SHN_UNDEF &&
		    !strcmp(elf_file_dynamic_string(file, symbol.st_name), name))
			return true;
	return false;
}

size_t linkage_exports(const struct elf_file *file, const char *name, struct export *out,
		       size_t room)
{
	struct hash_table table = hash_table_of(file);
	struct cursor symbols = table_at(file, DT_SYMTAB);
	struct cursor versions = table_at(file, DT_VERSYM);
	size_t steps_left = cursor_left(&table.chains) / 4; /* a damaged chain may be a circle */
	size_t count = 0;
	Elf64_Sym symbol;

	for (uint64_t index = chain_start(&table, name); index && room && steps_left--;
	     index = chain_next(&table, index)) {
		if (!symbol_at(symbols, index, &symbol) || symbol.st_shndx == SHN_UNDEF ||
		    !may_be_function(&symbol) ||
		    strcmp(elf_file_dynamic_string(file, symbol.st_name), name) != 0)
			continue;

		struct export found = { symbol.st_value, symbol.st_size,
					ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC };

		if (!(number_at(versions, index, 2) & VERSION_IS_HIDDEN)) {
			count = MIN(count + 1, room);
			memmove(out + 1, out, (count - 1) * sizeof(*out));
			out[0] = found;
		} else if (count < room) {
			out[count++] = found;
		}
	}
	return count;
}

struct pointer_visit {
	const struct elf_file *file;
	uint64_t lowest, span;
	void (*visit)(void *context, uint64_t address);
	void *context;
};

static void offer(const struct pointer_visit *visit, uint64_t address)
{
	if (address && address - visit->lowest < visit->span)
		visit->visit(visit->context, address);
}

static void offer_word_at(const struct pointer_visit *visit, uint64_t place)
{
	offer(visit, number_at(elf_file_bytes(visit->file, place), 0, 8));
}

static void offer_words(const struct pointer_visit *visit, uint64_t address, struct cursor bytes)
{
	cursor_take(&bytes, -address % 8);
	while (cursor_left(&bytes) >= 8)
		offer(visit, cursor_uint(&bytes, 8));
}

static void offer_symbols_and_addends(const struct pointer_visit *visit)
{
	struct cursor symbols = linkage_symbol_table(visit->file), rest = symbols;
	struct relocations relocations = relocations_of(visit->file);
	Elf64_Rela relocation;
	Elf64_Sym symbol;

	while (cursor_copy(&rest, &symbol, sizeof(symbol)))
		if (ELF64_ST_TYPE(symbol.st_info) != STT_TLS)
			offer(visit, symbol.st_value);
	while (next_relocation(&relocations, &relocation)) {
		uint64_t index = ELF64_R_SYM(relocation.r_info);

		if (!index)
			offer(visit, (uint64_t)relocation.r_addend);
		else if (relocation.r_addend && symbol_at(symbols, index, &symbol) &&
			 symbol.st_shndx != SHN_UNDEF)
			offer(visit, symbol.st_value + (uint64_t)relocation.r_addend);
	}
}

/* An even entry is the address of a word, and an odd one a bitmap of the 63 words that follow. */
static void offer_packed_relocations(const struct pointer_visit *visit)
{
	struct cursor entries = sized_table_at(visit->file, DT_RELR, DT_RELRSZ);
	uint64_t place = 0;

	while (cursor_left(&entries) >= 8) {
		uint64_t entry = cursor_uint(&entries, 8);

		if (!(entry & 1)) {
			offer_word_at(visit, entry);
			place = entry + 8;
			continue;
		}
		for (unsigned bit = 1; bit < 64; bit++, place += 8)
			if ((entry >> bit) & 1)
				offer_word_at(visit, place);
	}
}

static bool may_hold_pointers(const struct elf_section *section)
{
	if (!section->data || (section->flags & (SHF_ALLOC | SHF_EXECINSTR)) != SHF_ALLOC)
		return false;
	if (section->type == SHT_PROGBITS)
		return strncmp(section->name, ".eh_frame", strlen(".eh_frame")) != 0 &&
		       strcmp(section->name, ".gcc_except_table") != 0;
	return section->type == SHT_INIT_ARRAY || section->type == SHT_FINI_ARRAY ||
	       section->type == SHT_PREINIT_ARRAY;
}

static void offer_data(const struct pointer_visit *visit)
{
	const struct elf_facts *facts = elf_file_facts(visit->file);

	for (size_t i = 0; i < facts->section_count; i++) {
		const struct elf_section *section = &facts->sections[i];

		if (may_hold_pointers(section))
			offer_words(visit, section->address,
				    cursor_over(section->data, section->size));
	}
	/* Constants may share a segment with code, so without sections every segment counts. */
	for (size_t i = 0; !facts->section_count && i < facts->segment_count; i++)
		offer_words(visit, facts->segments[i].address,
			    elf_file_bytes(visit->file, facts->segments[i].address));
}

void linkage_visit_pointers(struct elf_file *file, void (*visit)(void *context, uint64_t address),
			    void *context)
{
	const struct elf_facts *facts = elf_file_facts(file);

	if (!facts->segment_count)
		return;

	const struct elf_segment *last = &facts->segments[facts->segment_count - 1];
	uint64_t lowest = facts->segments[0].address;
	struct pointer_visit state = { file, lowest, last->address + last->memory_size - lowest,
				       visit, context };

	offer(&state, facts->entry);
	offer(&state, elf_file_dynamic(file, DT_INIT));
	offer(&state, elf_file_dynamic(file, DT_FINI));
	offer_symbols_and_addends(&state);
	offer_packed_relocations(&state);
	if (facts->fixed_address)
		offer_data(&state);
}

void linkage_addends(const struct elf_file *file, uint32_t type, struct map *out)
{
	struct relocations relocations = relocations_of(file);
	const struct elf_section *own =
		elf_file_section(file, ".rela.plt") ?: elf_file_section(file, ".rela.dyn");

	if (!elf_file_facts(file)->dynamic && own && own->data)
		relocations.plt = cursor_over(own->data, own->size);
	for (Elf64_Rela relocation; next_relocation(&relocations, &relocation);)
		if (ELF64_R_TYPE(relocation.r_info) == type)
			*map_insert(out, relocation.r_offset) = (uint64_t)relocation.r_addend;
}
