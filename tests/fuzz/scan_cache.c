/*
 * The input is a size to cut an entry of the scan cache to, and then pairs of a place in it and a
 * byte to put there. What is loaded must be no larger than the file.
 */
#include <sys/stat.h>

#include "fuzz.h"
#include "patch/scan/cache.h"
#include "utils/cursor.h"
#include "utils/file.h"

static struct elf_file *module;
static struct bytes entry;
static char *entry_path;

static void store_entry(void)
{
	struct survey survey = {};

	setenv("XDG_CACHE_HOME", scratch_folder(), true);
	if (elf_file_open("/proc/self/exe", &module))
		abort();
	vec_push(&survey.functions, { .address = 0x1000, .size = 16 });
	vec_push(&survey.edits, { .address = 0x1008, .owner = 0x1000 });
	vec_push(&survey.foreign, { 0x2000, 0x3000 });
	survey_cache_store(module, 1, &survey);
	survey_free(&survey);
	entry_path = xasprintf("%s/calltrail/%s.survey", scratch_folder(),
			       elf_file_facts(module)->build_id);

	auto_close int fd = open(entry_path, O_RDONLY | O_CLOEXEC);

	if (file_read_more(fd, &entry, UINT8_MAX) <= 0)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	uint8_t bytes[UINT8_MAX + 1] = {};
	struct survey survey;

	if (!module)
		store_entry();
	memcpy(bytes, entry.items, entry.count);

	size_t kept = (entry.count + cursor_uint(&input, 1)) % sizeof(bytes);

	for (uint8_t pair[2]; cursor_copy(&input, pair, sizeof(pair));)
		bytes[pair[0]] = pair[1];
	put_file(entry_path, bytes, kept);
	if (!survey_cache_load(module, 1, &survey)) {
		if (kept == entry.count && !memcmp(bytes, entry.items, kept))
			abort();
		return 0;
	}
	if (survey.functions.count * vec_item_size(&survey.functions) +
		    survey.edits.count * vec_item_size(&survey.edits) +
		    survey.foreign.count * vec_item_size(&survey.foreign) >
	    kept)
		abort();
	survey_free(&survey);
	return 0;
}
