#include "analysis/address_source.h"

#include "analysis/recorded_addresses.h"
#include "binary/elf/linkage.h"
#include "binary/process/address_space.h"
#include "binary/process/kernel_symbols.h"
#include "trace/recording.h"
#include "utils/text.h"

struct address_source {
	/* One of these four is set. */
	struct code_file *file;
	struct address_space *space;
	struct kernel_symbols *kernel;
	struct recorded_addresses *recorded;

	struct code_files *files;
	struct recording *recording;
	struct code_file *other_file; /* that the last offset lay in, or NULL */
	const char *symbol_directory;
};

static struct error *open_file(const char *path, const char *directory, struct code_file **out)
{
	struct elf_file *file;
	struct error *err = elf_file_open(path, &file);

	*out = err ? NULL : code_file_new(file, path, directory);
	return err;
}

static struct error *load(struct address_source *source,
			  const struct address_source_options *options)
{
	const char *directory = options->symbol_directory;

	if (options->of_kernel)
		return kernel_symbols_load(&source->kernel);
	if (options->elf_path)
		return open_file(options->elf_path, directory, &source->file);
	if (options->pid) {
		source->files = code_files_new(directory);
		source->space = address_space_new(source->files, options->pid);
		return address_space_read(source->space);
	}

	struct error *err = recording_open(
		options->recording, &(struct recording_options){ .symbol_directory = directory },
		&source->recording);

	if (!err)
		source->recorded = recorded_addresses_new(&source->recording->catalog, directory);
	return err;
}

struct error *address_source_open(const struct address_source_options *options,
				  struct address_source **out)
{
	struct address_source *source = xcalloc(1, sizeof(*source));
	struct error *err = load(source, options);

	source->symbol_directory = options->symbol_directory;
	if (err)
		address_source_close(source);
	else
		*out = source;
	return err;
}

void address_source_close(struct address_source *source)
{
	if (!source)
		return;
	code_file_free(source->file);
	code_file_free(source->other_file);
	address_space_free(source->space);
	code_files_free(source->files);
	kernel_symbols_free(source->kernel);
	recorded_addresses_free(source->recorded);
	recording_close(source->recording);
	free(source);
}

static struct address_facts with_lines(uint64_t address, struct named_code code)
{
	struct address_facts facts = { .address = address, .code = code };
	struct source_lines *lines = code.file ? code_file_lines(code.file) : NULL;

	if (lines)
		facts.frames =
			source_lines_find_frames(lines, address - code.bias, &facts.frame_count);
	return facts;
}

struct address_facts address_source_find(struct address_source *source, uint64_t address)
{
	if (source->file)
		return with_lines(address, code_file_find(source->file, address));
	if (source->space)
		return with_lines(address, address_space_find(source->space, address));
	if (source->kernel)
		return with_lines(address, kernel_symbols_find(source->kernel, address));
	return with_lines(address, recorded_addresses_find(source->recorded, address));
}

bool address_source_is_file(const struct address_source *source)
{
	return source->file;
}

struct address_facts address_source_find_offset(struct address_source *source, const char *path,
						const char *symbol, uint64_t offset)
{
	struct code_file *file = source->file;
	struct export found = {};

	if (strcmp(path_base(path), path_base(code_file_path(file))) != 0) {
		code_file_free(source->other_file);
		error_free(open_file(path, source->symbol_directory, &source->other_file));
		file = source->other_file;
	}
	if (!file || (*symbol && !linkage_exports(code_file_elf(file), symbol, &found, 1)))
		return (struct address_facts){ .address = offset };
	return with_lines(found.address + offset, code_file_find(file, found.address + offset));
}
