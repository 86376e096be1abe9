#include "binary/process/address_space.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "binary/elf/ranges.h"
#include "binary/process/jit_map.h"
#include "binary/process/process.h"
#include "utils/map.h"
#include "utils/sort.h"
#include "utils/text.h"

struct code_files {
	const char *directory;
	VEC(struct code_file *) files;
	struct map by_identity; /* the position in `files`, from 1 */
};

struct address_space {
	struct code_files *files;
	struct ranges ranges; /* of files only: the origin is the bias, the value a position */
	struct jit_map *jit;
	uint32_t pid;
};

struct code_files *code_files_new(const char *directory)
{
	struct code_files *files = xcalloc(1, sizeof(*files));

	files->directory = directory;
	return files;
}

void code_files_free(struct code_files *files)
{
	if (!files)
		return;
	vec_for_each(file, &files->files)
		code_file_free(*file);
	vec_free(&files->files);
	map_free(&files->by_identity);
	free(files);
}

/* Every process has the same one as we do. Its section headers come last. */
static struct elf_file *open_vdso(void)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	struct elf_file *file = NULL;

	if (!header)
		return NULL;

	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;

	error_free(
		elf_file_open_image(MAPPED_VDSO, memcpy(xmalloc(size), header, size), size, &file));
	return file;
}

/* The file may lie in another mount namespace, or have been replaced or deleted since. */
static struct elf_file *open_mapped(uint32_t pid, const struct mapped_range *range)
{
	auto_free char *inside = xasprintf("/proc/%u/root%s", pid, range->path);
	auto_free char *executable = xasprintf("/proc/%u/exe", pid);
	auto_free char *mapped =
		xasprintf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid, range->start, range->end);
	const char *const paths[] = { range->path, inside, executable, mapped };
	struct elf_file *file = NULL;
	struct stat status;

	for (size_t i = 0; !file && i < ARRAY_SIZE(paths); i++)
		if (!stat(paths[i], &status) && status.st_ino == range->inode)
			error_free(elf_file_open_for_names(paths[i], &file));
	if (!file) /* on an overlay, the two inode numbers may differ */
		error_free(elf_file_open_for_names(inside, &file));
	return file;
}

/* The file's position, from 1; or 0. */
static uint64_t find_file(struct address_space *space, const struct mapped_range *range)
{
	struct code_files *files = space->files;
	bool is_vdso = !strcmp(range->path, MAPPED_VDSO);
	size_t length = strlen(range->path);
	uint64_t identity = hash_bytes(range->path, length) ^ range->inode;
	const uint64_t *known = map_find(&files->by_identity, identity);

	/* A 32-bit process has another vDSO than ours. */
	if (is_vdso && range->end <= UINT32_MAX)
		return 0;
	if (known)
		return *known;
	if (!is_vdso && (range->path[0] != '/' || range->path[1] == '/'))
		return 0;

	struct elf_file *file = is_vdso ? open_vdso() : open_mapped(space->pid, range);

	if (!file)
		return 0;
	if (length > strlen(MAPPED_DELETED) &&
	    !strcmp(range->path + length - strlen(MAPPED_DELETED), MAPPED_DELETED))
		length -= strlen(MAPPED_DELETED);

	auto_free char *path = xstrndup(range->path, length);

	vec_push(&files->files, code_file_new(file, path, files->directory));
	return *map_insert(&files->by_identity, identity) = files->files.count;
}

static struct code_file *file_at(const struct address_space *space, uint64_t position)
{
	return space->files->files.items[position - 1];
}

/* Segments may share a page of the file, so only those with code count. */
static bool find_bias(const struct elf_facts *facts, const struct mapped_range *range,
		      uint64_t *bias)
{
	for (size_t i = 0; i < facts->segment_count; i++) {
		const struct elf_segment *segment = &facts->segments[i];

		if ((segment->flags & PF_X) &&
		    range->offset < segment->offset + segment->file_size &&
		    segment->offset < range->offset + (range->end - range->start)) {
			*bias = range->start - range->offset + segment->offset - segment->address;
			return true;
		}
	}
	return false;
}

struct address_space *address_space_new(struct code_files *files, uint32_t pid)
{
	struct address_space *space = xcalloc(1, sizeof(*space));

	*space = (struct address_space){ .files = files, .pid = pid };
	return space;
}

struct address_space *address_space_fork(const struct address_space *parent, uint32_t pid)
{
	struct address_space *space = address_space_new(parent->files, pid);

	vec_for_each(range, &parent->ranges)
		vec_push(&space->ranges, *range);
	return space;
}

void address_space_free(struct address_space *space)
{
	if (!space)
		return;
	jit_map_free(space->jit);
	vec_free(&space->ranges);
	free(space);
}

void address_space_map(struct address_space *space, const struct mapped_range *range)
{
	uint64_t position = range->is_executable ? find_file(space, range) : 0;
	uint64_t bias;

	if (position &&
	    find_bias(elf_file_facts(code_file_elf(file_at(space, position))), range, &bias))
		ranges_put(&space->ranges,
			   (struct range){ range->start, range->end, bias, position });
	else
		ranges_remove(&space->ranges, range->start, range->end);
}

struct error *address_space_read(struct address_space *space)
{
	auto_cleanup(process_maps_free) struct process_maps maps;
	struct error *err = process_maps_read((pid_t)space->pid, &maps);

	vec_for_each(range, &maps.ranges)
		address_space_map(space, range);
	return err;
}

/* Whether the address lies in one of the segments without code of the file that `range` maps. */
static bool is_in_data(const struct address_space *space, const struct range *range,
		       uint64_t address)
{
	const struct elf_facts *facts = elf_file_facts(code_file_elf(file_at(space, range->value)));

	for (size_t i = 0; i < facts->segment_count; i++) {
		const struct elf_segment *segment = &facts->segments[i];

		if (address - range->origin - segment->address < segment->memory_size)
			return !(segment->flags & PF_X);
	}
	return false;
}

struct code_file *address_space_file(const struct address_space *space, uint64_t address,
				     uint64_t *bias)
{
	const struct ranges *ranges = &space->ranges;
	const struct range *range = ranges_find(ranges, address);

	/* The kernel reports mappings of code only. A file's other segments lie next to those. */
	if (!range) {
		size_t next =
			sort_count_up_to(ranges->items, ranges->count, sizeof(*range), address);

		for (size_t i = next ? next - 1 : 0; i <= next && i < ranges->count; i++)
			if (is_in_data(space, &ranges->items[i], address))
				range = &ranges->items[i];
	}
	if (!range)
		return NULL;
	*bias = range->origin;
	return file_at(space, range->value);
}

struct named_code address_space_find(struct address_space *space, uint64_t address)
{
	uint64_t bias = 0;
	struct code_file *file = address_space_file(space, address, &bias);

	if (!file) {
		space->jit = space->jit ?: jit_map_new(space->pid);
		return jit_map_find(space->jit, address);
	}

	struct named_code found = code_file_find(file, address - bias);

	found.bias = bias;
	return found;
}
