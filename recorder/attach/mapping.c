#include "recorder/attach/mapping.h"

#include <elf.h>
#include <sys/mman.h>

#include "arch/arch.h"
#include "binary/elf/linkage.h"

#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

struct loading {
	struct remote_call *remote;
	struct elf_file *file;
	int descriptor;
	uint64_t base;
};

static struct error *map(const struct loading *loading, uint64_t *address, uint64_t size,
			 int protection, int flags, uint64_t offset)
{
	int64_t result = 0;
	struct error *err =
		remote_call_system(loading->remote, &result, SYS_mmap, *address, size, protection,
				   flags, flags & MAP_ANONYMOUS ? -1 : loading->descriptor, offset);

	errno = (int)-result;
	*address = (uint64_t)result;
	return err ?: result < 0 ? error_errno("mmap") : NULL;
}

static void relocate(const struct loading *loading, const struct elf_segment *segment,
		     struct bytes *data, uint32_t type, uint64_t base)
{
	auto_cleanup(map_free) struct map addends = {};

	linkage_addends(loading->file, type, &addends);
	map_for_each(entry, &addends) {
		uint64_t at = entry->key - segment->address, value = base + entry->value;

		if (at < data->count && data->count - at >= sizeof(value))
			memcpy(data->items + at, &value, sizeof(value));
	}
}

/* Only the distances between its thread-local variables matter (libmcount/thread_storage.h). */
static struct error *write_data(const struct loading *loading, const struct elf_segment *segment)
{
	auto_vec struct bytes data = {};

	bytes_add(&data, elf_file_bytes(loading->file, segment->address).at, segment->file_size);
	relocate(loading, segment, &data, ARCH_HOST.relative_relocation, loading->base);
	relocate(loading, segment, &data, ARCH_HOST.thread_offset_relocation, 0);
	if (!process_write(loading->remote->halt->memory, loading->base + segment->address,
			   data.items, data.count))
		return error_errno("cannot write to its memory");
	return NULL;
}

static struct error *map_segment(const struct loading *loading, const struct elf_segment *segment)
{
	uint64_t before = segment->address % (uint64_t)getpagesize();
	uint64_t address = loading->base + segment->address - before;
	uint64_t size = before + segment->memory_size;

	if (segment->flags & PF_W)
		return map(loading, &address, size, PROT_READ | PROT_WRITE, ANONYMOUS | MAP_FIXED,
			   0)
			       ?: write_data(loading, segment);
	return map(loading, &address, size, PROT_READ | (segment->flags & PF_X ? PROT_EXEC : 0),
		   MAP_PRIVATE | MAP_FIXED, segment->offset - before);
}

struct error *mapping_load(struct remote_call *remote, const char *runtime, int descriptor)
{
	auto_elf_file struct elf_file *file = NULL;
	struct error *err = elf_file_open(runtime, &file);

	if (err)
		return err;

	const struct elf_facts *facts = elf_file_facts(file);
	const struct elf_segment *last = &facts->segments[facts->segment_count - 1];
	struct loading loading = { remote, file, descriptor, .base = 0 };
	uint64_t size = last->address + last->memory_size;

	err = map(&loading, &loading.base, size, PROT_NONE, ANONYMOUS, 0);
	if (err)
		return err;

	/* The first segment comes last, for a later recorder knows libmcount by it. */
	for (const struct elf_segment *segment = last; !err && segment >= facts->segments;
	     segment--)
		err = map_segment(&loading, segment);
	if (err && !remote->thread->has_gone)
		error_free(remote_call_system(remote, NULL, SYS_munmap, loading.base, size));
	return err;
}
