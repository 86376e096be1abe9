#include "recorder/kernel/address_writer.h"

#include "utils/file.h"
#include "utils/log.h"

void address_writer_free(struct address_writer *writer)
{
	map_for_each(entry, &writer->files) {
		struct sampled_file *file = (struct sampled_file *)entry->value;

		map_free(&file->ids);
		vec_free(&file->addresses);
		free(file);
	}
	map_free(&writer->files);
}

static const char *path_of(const struct sampled_file *file)
{
	return elf_file_facts(code_file_elf(file->code))->path;
}

static struct sampled_file *find_file(struct address_writer *writer, struct code_file *code)
{
	uint64_t *known = map_insert(&writer->files, (uint64_t)code);

	if (!*known) {
		struct sampled_file *file = xcalloc(1, sizeof(*file));

		file->code = code;
		(void)!stat(path_of(file), &file->status);
		*known = (uint64_t)file;
	}
	return (struct sampled_file *)*known;
}

uint32_t address_writer_id(struct address_writer *writer, struct code_file *code, uint32_t function,
			   uint64_t address)
{
	struct sampled_file *file = find_file(writer, code);
	const uint64_t key[] = { function, address };
	uint64_t *id = map_insert(&file->ids, hash_bytes(key, sizeof(key)));

	if (!*id) {
		*id = ++writer->count;
		vec_push(&file->addresses, { address, *id - 1 });
		catalog_entry(writer->catalog, STORE_SAMPLED_ADDRESS, FIELD_NUMBER(*id - 1),
			      FIELD_NUMBER(function), FIELD_NUMBER(address));
	}
	return (uint32_t)*id - 1;
}

/* The file is mapped, so reading one that was overwritten in place could fault. */
static bool is_overwritten(const struct sampled_file *file)
{
	struct stat now;

	return !stat(path_of(file), &now) && file_is_same(&now, &file->status) &&
	       (now.st_size != file->status.st_size ||
		memcmp(&now.st_mtim, &file->status.st_mtim, sizeof(now.st_mtim)) != 0);
}

static void store_lines_of(struct catalog_writer *catalog, struct source_lines *lines,
			   const struct numbered_address *address)
{
	size_t count;
	const struct source_frame *frames =
		source_lines_find_frames(lines, address->address, &count);
	auto_vec VEC(struct store_field) fields = {};

	if (!frames[count - 1].path)
		return;
	vec_push(&fields, FIELD_NUMBER(address->id));
	vec_push(&fields, FIELD_NUMBER(count));
	for (const struct source_frame *frame = frames; frame < frames + count; frame++) {
		vec_push(&fields, FIELD_TEXT(frame->name ?: ""));
		vec_push(&fields, FIELD_TEXT(frame->path ?: ""));
		vec_push(&fields, FIELD_NUMBER(frame->line));
		vec_push(&fields, FIELD_TEXT(frame->definition_path ?: ""));
		vec_push(&fields, FIELD_NUMBER(frame->definition_line));
	}
	catalog_add_entry(catalog, STORE_SAMPLED_LINES, fields.items, fields.count);
}

void address_writer_store_lines(struct address_writer *writer)
{
	uint64_t done = 0;

	map_for_each(entry, &writer->files) {
		const struct sampled_file *file = (const struct sampled_file *)entry->value;
		struct source_lines *lines =
			is_overwritten(file) ? NULL : code_file_lines(file->code);

		vec_for_each(address, &file->addresses) {
			if (lines)
				store_lines_of(writer->catalog, lines, address);
			log_progress("reading the source lines of samples", done++, writer->count);
		}
	}
	log_progress_end();
}
