#include "binary/go/pointers.h"

#include <elf.h>

#include "arch/arch.h"
#include "binary/elf/linkage.h"

struct go_pointers go_pointers_open(const struct elf_file *file)
{
	const struct elf_facts *facts = elf_file_facts(file);
	struct go_pointers pointers = { .file = file };

	if (facts->cpu && !facts->fixed_address)
		linkage_addends(file, facts->cpu->relative_relocation, &pointers.relocated);
	return pointers;
}

void go_pointers_close(struct go_pointers *pointers)
{
	map_free(&pointers->relocated);
}

uint64_t go_pointer_at(const struct go_pointers *pointers, uint64_t place)
{
	const uint64_t *relocated = map_find(&pointers->relocated, place);
	struct cursor bytes = elf_file_bytes(pointers->file, place);

	return relocated ? *relocated : cursor_uint(&bytes, sizeof(uint64_t));
}

void go_pointers_find(const struct go_pointers *pointers, uint64_t address, struct go_places *out)
{
	map_for_each(entry, &pointers->relocated)
		if (entry->value == address)
			vec_push(out, entry->key);
	if (!out->count)
		go_find_bytes(pointers->file, &address, sizeof(address), out);
}

static void find_in(const struct elf_file *file, uint64_t start, const void *bytes, size_t size,
		    struct go_places *out)
{
	struct cursor all = elf_file_bytes(file, start);

	for (const uint8_t *at = all.at; (at = memmem(at, (size_t)(all.end - at), bytes, size));)
		vec_push(out, start + (uint64_t)(at++ - all.at));
}

/* Some linkers put constants in the segment of the code. */
void go_find_bytes(const struct elf_file *file, const void *bytes, size_t size,
		   struct go_places *out)
{
	const struct elf_facts *facts = elf_file_facts(file);

	for (uint32_t kind = 0; kind <= PF_X && !out->count; kind += PF_X)
		for (size_t i = 0; i < facts->segment_count; i++)
			if ((facts->segments[i].flags & PF_X) == kind)
				find_in(file, facts->segments[i].address, bytes, size, out);
}
