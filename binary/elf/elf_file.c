#include "binary/elf/elf_file.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>

#include "arch/arch.h"
#include "utils/sort.h"
#include "utils/vec.h"

enum {
	LONGEST_BUILD_ID = 64,
};

struct note {
	const char *owner;
	uint64_t type;
	struct cursor content;
};

struct elf_file {
	struct elf_facts facts;
	Elf *elf;
	void *owned_image;
	struct cursor image, dynamic, dynamic_strings;
	char *path;
	char build_id[2 * LONGEST_BUILD_ID + 1];
	VEC(struct elf_segment) segments;
	VEC(struct elf_section) sections;
	VEC(struct note) notes;
	VEC(const char *) needed;
};

/* As much of the range as the file holds. */
static struct cursor bytes_at_offset(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	struct cursor image = file->image;

	cursor_take(&image, offset);
	return cursor_over(image.at, MIN(size, cursor_left(&image)));
}

static void read_notes(struct elf_file *file, struct cursor notes, uint64_t alignment)
{
	const uint8_t *start = notes.at;

	alignment = alignment == 8 ? 8 : 4;
	while (cursor_left(&notes)) {
		uint64_t owner_size = cursor_uint(&notes, 4);
		uint64_t size = cursor_uint(&notes, 4);
		uint64_t type = cursor_uint(&notes, 4);
		struct cursor owner_bytes = cursor_slice(&notes, owner_size);
		const char *owner = cursor_string(&owner_bytes);

		cursor_take(&notes, (uint64_t)(start - notes.at) % alignment);

		const uint8_t *content = cursor_take(&notes, size);

		if (!content)
			return;
		vec_push(&file->notes, { owner, type, cursor_over(content, size) });
		if (type == NT_GNU_BUILD_ID && !strcmp(owner, "GNU") && !file->build_id[0])
			for (size_t i = 0; i < MIN(size, LONGEST_BUILD_ID); i++)
				snprintf(file->build_id + 2 * i, 3, "%02x", content[i]);
		cursor_take(&notes, (uint64_t)(start - notes.at) % alignment);
	}
}

/* Sections keep their numbers. Damage here costs the sections only, as the loader reads none. */
static void read_sections(struct elf_file *file)
{
	size_t count, names;

	file->facts.sections = vec_reserve(&file->sections, 0);
	if (elf_getshdrnum(file->elf, &count) || elf_getshdrstrndx(file->elf, &names))
		return;
	for (size_t i = 0; i < count; i++) {
		GElf_Shdr header;

		if (!gelf_getshdr(elf_getscn(file->elf, i), &header))
			break;

		const char *name = elf_strptr(file->elf, names, header.sh_name);
		struct cursor bytes = bytes_at_offset(file, header.sh_offset, header.sh_size);
		bool is_held = header.sh_type != SHT_NOBITS && header.sh_type != SHT_NULL &&
			       cursor_left(&bytes) == header.sh_size;

		vec_push(&file->sections,
			 (struct elf_section){ .name = name ? name : "",
					       .address = header.sh_addr,
					       .size = header.sh_size,
					       .flags = header.sh_flags,
					       .type = header.sh_type,
					       .link = header.sh_link,
					       .data = is_held ? bytes.at : NULL });
		if (header.sh_type == SHT_NOTE)
			read_notes(file, bytes, header.sh_addralign);
	}
	file->facts.sections = file->sections.items;
	file->facts.section_count = file->sections.count;
}

static void read_segment(struct elf_file *file, const GElf_Phdr *header, struct cursor bytes)
{
	switch (header->p_type) {
	case PT_LOAD:
		vec_push(&file->segments, (struct elf_segment){ .address = header->p_vaddr,
								.offset = header->p_offset,
								.file_size = cursor_left(&bytes),
								.memory_size = header->p_memsz,
								.flags = header->p_flags });
		break;
	case PT_DYNAMIC:
		if (file->facts.is_32_bit)
			break;
		file->dynamic = bytes;
		file->facts.dynamic = header->p_vaddr;
		break;
	case PT_INTERP:
		file->facts.interpreter = cursor_string(&bytes);
		break;
	case PT_NOTE:
		read_notes(file, bytes, header->p_align);
		break;
	case PT_GNU_EH_FRAME:
		file->facts.frame_index = header->p_vaddr;
		break;
	default:
		break;
	}
}

static struct error *read_segments(struct elf_file *file, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		GElf_Phdr header;

		if (!gelf_getphdr(file->elf, (int)i, &header))
			return error_new("%s is damaged: its program headers cannot be read",
					 file->path);

		struct cursor bytes = bytes_at_offset(file, header.p_offset, header.p_filesz);

		/* A debug file keeps the segments' sizes without their bytes, but has sections. */
		if (header.p_type == PT_LOAD && cursor_left(&bytes) < header.p_filesz &&
		    !file->sections.count)
			return error_new("%s is damaged: it is cut short", file->path);
		read_segment(file, &header, bytes);
	}
	sort_by_leading_key(file->segments.items, file->segments.count, sizeof(struct elf_segment));
	file->facts.segments = file->segments.items;
	file->facts.segment_count = file->segments.count;
	return NULL;
}

static bool next_dynamic(struct cursor *entries, int64_t *tag, uint64_t *value)
{
	*tag = cursor_int(entries, 8);
	*value = cursor_uint(entries, 8);
	return *tag != DT_NULL && !entries->failed;
}

static void read_dynamic(struct elf_file *file)
{
	struct cursor entries = file->dynamic;
	uint64_t value;
	int64_t tag;

	file->dynamic_strings = elf_file_bytes(file, elf_file_dynamic(file, DT_STRTAB));
	while (next_dynamic(&entries, &tag, &value)) {
		if (tag == DT_NEEDED)
			vec_push(&file->needed, elf_file_dynamic_string(file, value));
		else if (tag == DT_SONAME)
			file->facts.soname = elf_file_dynamic_string(file, value);
		else if (tag == DT_TEXTREL || (tag == DT_FLAGS && (value & DF_TEXTREL)))
			file->facts.has_text_relocations = true;
	}
	file->facts.needed = file->needed.items;
	file->facts.needed_count = file->needed.count;
}

enum elf_use {
	USE_TO_TRACE,
	USE_TO_NAME,  /* it may be a 32-bit file */
	USE_TO_DEBUG, /* and need not be loadable */
};

static struct error *check_identity(const char *path, const uint8_t *start, size_t size,
				    enum elf_use use)
{
	if (size >= 2 && !memcmp(start, "#!", 2))
		return error_new("%s is not an ELF file but a script", path);
	if (size < SELFMAG || memcmp(start, ELFMAG, SELFMAG) != 0)
		return error_new("%s is not an ELF file", path);
	if (use == USE_TO_TRACE && size > EI_CLASS && start[EI_CLASS] == ELFCLASS32) {
		struct error *err =
			error_new("%s is a 32-bit file: only 64-bit ones are supported", path);

		err->code = ELF_FILE_IS_32_BIT;
		return err;
	}
	if (size > EI_DATA && start[EI_DATA] == ELFDATA2MSB)
		return error_new("%s is for another CPU, a big-endian one", path);
	if (size < sizeof(Elf64_Ehdr))
		return error_new("%s is damaged: it is cut short", path);
	return NULL;
}

static struct error *read_headers(struct elf_file *file, bool must_be_loadable)
{
	GElf_Ehdr header;
	size_t size = 0;
	const char *image = file->elf ? elf_rawfile(file->elf, &size) : NULL;

	if (!image || !gelf_getehdr(file->elf, &header))
		return error_new("%s is damaged: its ELF header cannot be read", file->path);
	if (must_be_loadable && header.e_type == ET_REL)
		return error_new("%s is an object file: link it into a program first", file->path);
	if (must_be_loadable && header.e_type != ET_EXEC && header.e_type != ET_DYN)
		return error_new("%s is neither a program nor a library", file->path);
	file->image = cursor_over(image, size);
	file->facts.entry = header.e_entry;
	file->facts.is_32_bit = header.e_ident[EI_CLASS] == ELFCLASS32;
	file->facts.cpu = file->facts.is_32_bit ? NULL : arch_cpu_of(header.e_machine);
	file->facts.fixed_address = header.e_type == ET_EXEC;
	read_sections(file);

	struct error *err = read_segments(file, header.e_phnum);

	if (err)
		return err;
	if (must_be_loadable && !file->segments.count)
		return error_new("%s is damaged: it has nothing to load", file->path);
	read_dynamic(file);
	return NULL;
}

static struct elf_file *file_new(const char *path)
{
	struct elf_file *file = xcalloc(1, sizeof(*file));

	elf_version(EV_CURRENT);
	file->facts.path = file->path = xstrdup(path);
	file->facts.build_id = file->build_id;
	file->dynamic = cursor_over(NULL, 0);
	return file;
}

static struct error *open_path(const char *path, enum elf_use use, struct elf_file **out)
{
	/* Without O_NONBLOCK, a FIFO would wait for a writer. */
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	uint8_t start[sizeof(Elf64_Ehdr)];
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return error_errno("cannot open %s", path);
	if (!S_ISREG(status.st_mode))
		return error_new("%s is %s", path,
				 S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");

	ssize_t size = pread(fd, start, sizeof(start), 0);

	if (size < 0)
		return error_errno("cannot read %s", path);

	struct error *err = check_identity(path, start, (size_t)size, use);

	if (err)
		return err;

	auto_elf_file struct elf_file *file = file_new(path);

	file->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	err = read_headers(file, use != USE_TO_DEBUG);
	if (err)
		return err;
	elf_cntl(file->elf, ELF_C_FDDONE);
	*out = take_pointer(file);
	return NULL;
}

struct error *elf_file_open(const char *path, struct elf_file **out)
{
	return open_path(path, USE_TO_TRACE, out);
}

struct error *elf_file_open_for_names(const char *path, struct elf_file **out)
{
	return open_path(path, USE_TO_NAME, out);
}

struct error *elf_file_open_debug(const char *path, struct elf_file **out)
{
	return open_path(path, USE_TO_DEBUG, out);
}

struct error *elf_file_open_image(const char *name, void *image, size_t size, struct elf_file **out)
{
	auto_elf_file struct elf_file *file = file_new(name);
	struct error *err = check_identity(name, image, size, USE_TO_TRACE);

	file->owned_image = image;
	if (err)
		return err;
	file->elf = elf_memory(image, size);
	err = read_headers(file, false);
	if (!err)
		*out = take_pointer(file);
	return err;
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	vec_free(&file->segments);
	vec_free(&file->sections);
	vec_free(&file->notes);
	vec_free(&file->needed);
	free(file->owned_image);
	free(file->path);
	free(file);
}

const struct elf_facts *elf_file_facts(const struct elf_file *file)
{
	return &file->facts;
}

uint64_t elf_file_code_size(const struct elf_file *file)
{
	const struct elf_facts *facts = &file->facts;
	uint64_t size = 0;

	for (size_t i = 0; i < facts->segment_count; i++)
		size += facts->segments[i].flags & PF_X ? facts->segments[i].file_size : 0;
	return size;
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
	vec_for_each(section, &file->sections)
		if (!strcmp(section->name, name))
			return section;
	return NULL;
}

struct cursor elf_file_note(const struct elf_file *file, const char *owner, uint32_t type)
{
	vec_for_each(note, &file->notes)
		if (note->type == type && !strcmp(note->owner, owner))
			return note->content;
	return (struct cursor){};
}

int elf_file_guard_protection(const struct elf_file *file)
{
	struct cursor properties = elf_file_note(file, "GNU", NT_GNU_PROPERTY_TYPE_0);

	while (cursor_left(&properties) && !properties.failed) {
		uint64_t type = cursor_uint(&properties, 4), size = cursor_uint(&properties, 4);
		struct cursor value = cursor_slice(&properties, align_up(size, 8));

		if (type == ARCH_GUARD_PROPERTY && (cursor_uint(&value, 4) & ARCH_GUARD_BIT))
			return arch_guard_protection();
	}
	return 0;
}

struct cursor elf_file_bytes(const struct elf_file *file, uint64_t address)
{
	vec_for_each(segment, &file->segments) {
		uint64_t skipped = address - segment->address;

		if (skipped < segment->file_size)
			return cursor_over(file->image.at + segment->offset + skipped,
					   segment->file_size - skipped);
	}
	return cursor_over(NULL, 0);
}

struct cursor elf_file_image(const struct elf_file *file)
{
	return file->image;
}

uint64_t elf_file_dynamic(const struct elf_file *file, int64_t tag)
{
	struct cursor entries = file->dynamic;
	uint64_t value;
	int64_t found;

	while (next_dynamic(&entries, &found, &value))
		if (found == tag)
			return value;
	return 0;
}

const char *elf_file_dynamic_string(const struct elf_file *file, uint64_t offset)
{
	struct cursor strings = file->dynamic_strings;

	cursor_take(&strings, offset);
	return cursor_string(&strings);
}

struct Elf *elf_file_handle(const struct elf_file *file)
{
	return file->elf;
}
