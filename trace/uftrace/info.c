#include "trace/uftrace/info.h"

#include <elf.h>
#include <inttypes.h>

#include "trace/filter/spec.h"
#include "utils/text.h"

struct error *uftrace_header_read(const char *directory, struct uftrace_header *out)
{
	auto_free char *path = xasprintf("%s/info", directory);
	auto_cleanup(folder_free) struct folder folder = { .path = directory };
	auto_cleanup(file_unmap) struct mapped_file file = file_map(&folder, "info");
	struct cursor bytes = cursor_over(file.data, file.size);

	if (folder.failure)
		return take_pointer(folder.failure);
	if (!cursor_copy(&bytes, out, sizeof(*out)) ||
	    memcmp(out->magic, UFTRACE_MAGIC, sizeof(out->magic)) != 0)
		return error_new("%s is not uftrace's, or its header is damaged", path);
	if (out->byte_order != ELFDATA2LSB || out->word_class != ELFCLASS64)
		return error_new("%s is of a 32-bit or big-endian program, and calltrail reads "
				 "those of x86-64 and aarch64",
				 path);
	if (out->version != UFTRACE_VERSION)
		return error_new("%s has uftrace's file version %u, and calltrail reads version %u",
				 path, out->version, UFTRACE_VERSION);
	return NULL;
}

static void set_number(struct catalog *catalog, const char *key, int64_t number)
{
	auto_free char *text = xasprintf("%" PRId64, number);

	catalog_set_fact(catalog, key, text);
}

static void read_memory(struct catalog *catalog, const char *value)
{
	char *at;
	double free_size = strtod(value, &at);
	double total = strtod(at + strspn(at, " /"), &at);
	double unit = strstr(at, "GB") ? 1 << 20 : 1 << 10;

	if (strstr(at, "KB"))
		unit = 1;
	if (!(free_size >= 0 && free_size < 1e9 && total > 0 && total < 1e9))
		return;
	set_number(catalog, "memory_free_kb", (int64_t)(free_size * unit));
	set_number(catalog, "memory_total_kb", (int64_t)(total * unit));
}

/* The text has a backslash before each quote. */
static void read_command_line(struct catalog *catalog, const char *value)
{
	auto_vec struct bytes text = {};

	for (; *value; value++) {
		if (value[0] != '\\' || value[1] != '"')
			text_add_char(&text, *value);
	}
	catalog_set_fact(catalog, "cmdline", text_string(&text));
}

static void read_fact(struct catalog *catalog, const struct uftrace_fact *fact, const char *value)
{
	char *rest;

	switch (fact->form) {
	case UFTRACE_FACT_TEXT:
		catalog_set_fact(catalog, fact->key, value);
		break;
	case UFTRACE_FACT_QUOTED:
		read_command_line(catalog, value);
		break;
	case UFTRACE_FACT_SECONDS:
		set_number(catalog, fact->key,
			   *value == '-' ? -(int64_t)read_timestamp(&(const char *){ value + 1 })
					 : (int64_t)read_timestamp(&value));
		break;
	case UFTRACE_FACT_MEMORY:
		read_memory(catalog, value);
		break;
	case UFTRACE_FACT_PAIR:
		set_number(catalog, fact->key, strtoll(value, &rest, 10));
		set_number(catalog, fact->second_key,
			   strtoll(rest + strcspn(rest, "0123456789"), NULL, 10));
	}
}

static void read_tids(struct uftrace_info *info, const char *list)
{
	for (char *end; *list; list = end + (*end == ',')) {
		uint32_t tid = (uint32_t)strtoul(list, &end, 10);

		if (end == list)
			return;
		vec_push(&info->tids, tid);
	}
}

static const char *value_after(const char *line, const char *prefix)
{
	return text_starts_with(line, prefix) ? line + strlen(prefix) : NULL;
}

static void read_line(struct uftrace_info *info, struct catalog *catalog, const char *line)
{
	if (value_after(line, "argspec:lines="))
		return;
	for (const struct uftrace_fact *fact = uftrace_facts; fact->prefix; fact++) {
		if (value_after(line, fact->prefix))
			read_fact(catalog, fact, value_after(line, fact->prefix));
	}
	info->lists_threads |= text_starts_with(line, "taskinfo:tids=");
	read_tids(info, value_after(line, "taskinfo:tids=") ?: "");
	info->automatic_arguments = value_after(line, "argauto:") ?: info->automatic_arguments;
	info->automatic_results = value_after(line, "retauto:") ?: info->automatic_results;
	info->automatic_enums = value_after(line, "enumauto:") ?: info->automatic_enums;
}

static void read_default_options(struct catalog *catalog, struct folder *folder)
{
	auto_free char *text = file_text(folder, "default.opts", 0);
	bool is_time = false;

	for (char *rest = text, *word; (word = strsep(&rest, " \r\n"));) {
		uint64_t ns = 0;

		if (is_time) {
			error_free(duration_parse(word, &ns));
			set_number(catalog, "time_filter_ns", (int64_t)ns);
		}
		is_time = strcmp(word, "-t") == 0;
	}
}

struct error *uftrace_info_read(struct folder *folder, struct catalog *catalog,
				struct uftrace_info *out)
{
	struct uftrace_header header = {};
	struct error *err = uftrace_header_read(folder->path, &header);

	if (err)
		return err;

	auto_free char *note = file_text(folder, "note.txt", 0);

	out->text = file_lines(folder, "info", sizeof(header));
	for (char *rest = out->text, *line; (line = next_line(&rest));)
		read_line(out, catalog, line);
	if (!out->lists_threads && !folder->failure)
		return error_new("%s/info is cut short or damaged: it lacks the list of threads",
				 folder->path);
	read_default_options(catalog, folder);
	if (note)
		catalog_set_fact(catalog, "note", note);
	if (header.features & UFTRACE_KERNEL)
		vec_push(&catalog->gaps,
			 { xstrdup("the kernel functions in uftrace's data are not read"), 1 });
	return NULL;
}

void uftrace_info_free(struct uftrace_info *info)
{
	vec_free(&info->tids);
	free(info->text);
}
