#include "libmcount/own_frames.h"

extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));

/* Every linker writes it in this form. Offsets count from its start. */
struct frame_index {
	uint8_t encodings[4];
	int32_t table;
	uint32_t count;
	struct {
		int32_t start, entry;
	} rows[];
};

static bool is_loaded;

void own_frames_note_loaded(void)
{
	is_loaded = true;
}

bool own_frames_are_known_to_loader(void)
{
	return is_loaded;
}

struct dl_phdr_info own_frames_module(void)
{
	uint64_t base = (uint64_t)&__ehdr_start;

	return (struct dl_phdr_info){ base, "", (const Elf64_Phdr *)(base + __ehdr_start.e_phoff),
				      .dlpi_phnum = __ehdr_start.e_phnum };
}

const void *own_frames_index(void)
{
	struct dl_phdr_info own = own_frames_module();
	const Elf64_Phdr *segment = own.dlpi_phdr;

	while (segment->p_type != PT_GNU_EH_FRAME)
		segment++;
	return (const void *)(own.dlpi_addr + segment->p_vaddr);
}

const void *own_frames_find(uint64_t pc, uint64_t *start)
{
	const struct frame_index *index = own_frames_index();
	int64_t offset = (int64_t)(pc - (uint64_t)index);
	uint32_t low = 0, high = index->count;

	while (high - low > 1) {
		uint32_t middle = low + (high - low) / 2;

		*(index->rows[middle].start <= offset ? &low : &high) = middle;
	}
	*start = (uint64_t)index + (uint64_t)index->rows[low].start;
	return (const uint8_t *)index + index->rows[low].entry;
}
