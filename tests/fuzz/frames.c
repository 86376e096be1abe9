/* The input is the .eh_frame of a file. Its rules are followed for a scan, and for a sample. */
#include <elf.h>

#include "binary/elf/frames.h"
#include "binary/elf/unwind_rules.h"
#include "fuzz.h"

#define NAMES "\0.eh_frame\0.shstrtab"
#define MOST_ADDRESSES 64

struct image {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	Elf64_Shdr sections[3];
	char names[24];
	uint8_t frames[];
};

static struct elf_file *wrap(const uint8_t *data, size_t size)
{
	struct image *image = xmalloc(sizeof(*image) + size);
	struct elf_file *file = NULL;

	*image = (struct image){
		{ ELFMAG "\2\1\1", ET_DYN, EM_X86_64, EV_CURRENT, 0,
		  offsetof(struct image, segment), offsetof(struct image, sections), 0,
		  sizeof(Elf64_Ehdr), sizeof(Elf64_Phdr), 1, sizeof(Elf64_Shdr), 3, 2 },
		{ PT_LOAD, PF_R | PF_X, .p_vaddr = 0x10000, .p_filesz = sizeof(*image) + size,
		  .p_memsz = sizeof(*image) + size },
		{ {},
		  { 1, SHT_PROGBITS, SHF_ALLOC, 0x10000 + sizeof(*image), sizeof(*image),
		    .sh_size = size },
		  { 11, SHT_STRTAB, .sh_offset = offsetof(struct image, names),
		    .sh_size = sizeof(NAMES) } },
		NAMES,
	};
	memcpy(image->frames, data, size);
	if (elf_file_open_image("input", image, sizeof(*image) + size, &file))
		abort();
	return file;
}

static bool read_memory(void *context, uint64_t address, size_t size, uint64_t *out)
{
	(void)context;
	if (size > sizeof(*out))
		abort();
	*out = address * 3;
	return address % 5;
}

static void follow(const struct frame_entry *entry, struct unwind_rules *rules)
{
	struct frame_walker walker;

	frame_walker_start(&walker, entry);
	for (uint64_t at = 0; at < MIN(entry->end - entry->start, MOST_ADDRESSES); at += 3) {
		struct unwind_state state = { { 1, 2, 3, 4, 5, 6, 7, 8 }, .read = read_memory };

		frame_walker_rule_at(&walker, entry->start + at);
		unwind_rules_step(rules, entry->start + at, &state);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_elf_file struct elf_file *file = wrap(data, size);
	struct frames *frames = frames_open(file);
	struct unwind_rules *rules = unwind_rules_open(file);
	size_t count;
	const struct frame_entry *entries = frames_all(frames, &count);

	for (size_t i = 0; i < count; i++) {
		if (entries[i].start >= entries[i].end ||
		    (i && entries[i].start < entries[i - 1].start))
			abort();
		follow(&entries[i], rules);
	}
	unwind_rules_close(rules);
	frames_close(frames);
	return 0;
}
