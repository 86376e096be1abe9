#include "binary/elf/debug_file.h"

#include <dirent.h>
#include <dlfcn.h>
#include <libgen.h>
#include <lzma.h>

#include "utils/bytes.h"

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

enum {
	LARGEST_EMBEDDED_FILE = 256 << 20,
};

struct search {
	const char *path, *build_id;
	const char *link; /* the name in .gnu_debuglink, or NULL */
	uint32_t link_checksum;
	bool is_stripped;
	enum debug_content content;
	struct elf_file *found;
};

static bool has_section_data(const struct elf_file *file, const char *name)
{
	const struct elf_section *section = elf_file_section(file, name);

	return section && section->data && section->size;
}

bool debug_file_holds(const struct elf_file *file, enum debug_content content)
{
	if (content == DEBUG_SYMBOLS)
		return has_section_data(file, ".symtab");
	return has_section_data(file, ".debug_info") || has_section_data(file, ".zdebug_info");
}

static bool belongs_to_module(const struct search *search, const struct elf_file *candidate)
{
	struct cursor image = elf_file_image(candidate);

	if (*search->build_id)
		return !strcmp(elf_file_facts(candidate)->build_id, search->build_id);
	return search->link &&
	       lzma_crc32(image.at, cursor_left(&image), 0) == search->link_checksum;
}

/* Does nothing once the search has succeeded. */
PRINTF_LIKE(2, 3) static void try_path(struct search *search, const char *format, ...)
{
	auto_elf_file struct elf_file *candidate = NULL;
	va_list args;

	if (search->found)
		return;
	va_start(args, format);
	auto_free char *path = xvasprintf(format, args);
	va_end(args);

	error_free(elf_file_open_debug(path, &candidate));
	if (candidate && debug_file_holds(candidate, search->content) &&
	    belongs_to_module(search, candidate))
		search->found = take_pointer(candidate);
}

static void try_build_id_tree(struct search *search, const char *root)
{
	if (strlen(search->build_id) > 2)
		try_path(search, "%s/.build-id/%.2s/%s.debug", root, search->build_id,
			 search->build_id + 2);
}

/* The likely names first, and then every file, since the build id tells which one is right. */
static void try_directory(struct search *search, const char *directory)
{
	const char *slash = strrchr(search->path, '/');
	const char *name = slash ? slash + 1 : search->path;

	try_path(search, "%s/%s", directory, name);
	try_path(search, "%s/%s.debug", directory, name);
	if (search->link)
		try_path(search, "%s/%s", directory, search->link);
	try_build_id_tree(search, directory);
	try_path(search, "%s/%s", directory, search->path);
	try_path(search, "%s", directory);

	DIR *listing = *search->build_id ? opendir(directory) : NULL;

	if (!listing)
		return;
	for (struct dirent *entry; !search->found && (entry = readdir(listing));)
		try_path(search, "%s/%s", directory, entry->d_name);
	closedir(listing);
}

static void try_link(struct search *search)
{
	auto_free char *path = search->link ? realpath(search->path, NULL) : NULL;

	if (!path)
		return;

	const char *home = dirname(path);

	try_path(search, "%s/%s", home, search->link);
	try_path(search, "%s/.debug/%s", home, search->link);
	try_path(search, SYSTEM_DEBUG_DIRECTORY "%s/%s", home, search->link);
}

/* Loaded on demand: with libcurl behind it, the library takes longer to load than a short trace. */
static void try_debuginfod(struct search *search)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	if (search->found || !search->is_stripped || !*search->build_id || !urls || !*urls)
		return;

	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_NODELETE);

	if (!library)
		return;

	void *(*begin)(void) = dlsym(library, "debuginfod_begin");
	void (*end)(void *client) = dlsym(library, "debuginfod_end");
	int (*find)(void *client, const char *hex_id, int zero_for_hex, char **path) =
		dlsym(library, "debuginfod_find_debuginfo");
	void *client = begin && end && find ? begin() : NULL;

	if (client) {
		auto_free char *path = NULL;
		auto_close int fd = find(client, search->build_id, 0, &path);

		if (fd >= 0)
			try_path(search, "%s", path);
		end(client);
	}
	dlclose(library);
}

static struct elf_file *run_search(struct search *search, const char *directory)
{
	if (directory)
		try_directory(search, directory);
	try_link(search);
	try_build_id_tree(search, SYSTEM_DEBUG_DIRECTORY);
	try_debuginfod(search);
	return search->found;
}

struct elf_file *debug_file_find(const struct elf_file *module, const char *directory,
				 enum debug_content content)
{
	const struct elf_section *link = elf_file_section(module, ".gnu_debuglink");
	struct search search = {
		.path = elf_file_facts(module)->path,
		.build_id = elf_file_facts(module)->build_id,
		.is_stripped = !debug_file_holds(module, DEBUG_SYMBOLS),
		.content = content,
	};

	if (link) {
		struct cursor bytes = cursor_over(link->data, link->size);
		const char *name = cursor_string(&bytes);

		cursor_take(&bytes, -(strlen(name) + 1) % 4);
		search.link_checksum = (uint32_t)cursor_uint(&bytes, 4);
		search.link = bytes.failed ? NULL : name;
	}
	return run_search(&search, directory);
}

struct elf_file *debug_file_find_by_build_id(const char *path, const char *build_id,
					     const char *directory, enum debug_content content)
{
	struct search search = {
		.path = path, .build_id = build_id, .is_stripped = true, .content = content
	};

	if (!*build_id || build_id[strspn(build_id, "0123456789abcdef")])
		return NULL;
	try_path(&search, "%s", path);
	return run_search(&search, directory);
}

struct elf_file *debug_file_unpack_embedded(const struct elf_file *module)
{
	const struct elf_section *section = elf_file_section(module, ".gnu_debugdata");
	lzma_stream stream = LZMA_STREAM_INIT;
	auto_vec struct bytes image = {};
	struct elf_file *file = NULL;

	if (!section || !section->data)
		return NULL;

	lzma_ret status = lzma_stream_decoder(&stream, LARGEST_EMBEDDED_FILE, 0);

	stream.next_in = section->data;
	stream.avail_in = section->size;
	while (status == LZMA_OK && image.count < LARGEST_EMBEDDED_FILE) {
		vec_reserve(&image, image.count + 65536);
		stream.next_out = image.items + image.count;
		stream.avail_out = image.capacity - image.count;
		status = lzma_code(&stream, LZMA_FINISH);
		image.count = stream.total_out;
	}
	lzma_end(&stream);
	if (status == LZMA_STREAM_END)
		error_free(elf_file_open_image(elf_file_facts(module)->path,
					       take_pointer(image.items), image.count, &file));
	return file;
}
