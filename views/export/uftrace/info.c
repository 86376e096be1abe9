#include "views/export/uftrace/info.h"

#include <elf.h>
#include <inttypes.h>

#include "trace/uftrace/format.h"
#include "utils/clock.h"
#include "utils/map.h"
#include "utils/text.h"
#include "views/export/uftrace/layout.h"

/* All that version 0.13 knows, but the build id, which would have to match our made-up files. */
#define SECTIONS 0x3bfd
#define SECTION_ARGUMENTS (1 << 10)
#define SECTION_UTC_OFFSET (1 << 14)
#define LONGEST_TEXT 1000

struct fact_writer {
	struct bytes *out;
	const struct catalog *catalog;
};

static void add_text(const struct fact_writer *writer, const char *prefix, const char *key,
		     const char *absent)
{
	auto_free char *value = text_escaped(catalog_fact(writer->catalog, key) ?: absent);

	text_add(writer->out, prefix);
	for (size_t i = 0; value[i] && i < LONGEST_TEXT; i++) {
		text_add(writer->out, value[i] == '"' && strcmp(key, "cmdline") == 0 ? "\\" : "");
		text_add_char(writer->out, value[i]);
	}
	text_add_char(writer->out, '\n');
}

static void add_pair(const struct fact_writer *writer, const char *prefix, const char *first_key,
		     const char *second_key, const char *legend)
{
	text_printf(writer->out, "%s%" PRId64 " / %" PRId64 " (%s)\n", prefix,
		    catalog_number(writer->catalog, first_key),
		    catalog_number(writer->catalog, second_key), legend);
}

static double number_in(const struct fact_writer *writer, const char *key, double unit)
{
	return (double)catalog_number(writer->catalog, key) / unit;
}

static void add_machine(const struct fact_writer *writer)
{
	text_add(writer->out, "cpuinfo:lines=2\n");
	add_pair(writer, "cpuinfo:nr_cpus=", "cpu_online", "cpu_possible", "online/possible");
	add_text(writer, "cpuinfo:desc=", "cpu_model", "unknown");
	text_printf(writer->out, "meminfo:%.1f / %.1f GB (free / total)\nosinfo:lines=3\n",
		    number_in(writer, "memory_free_kb", 1 << 20),
		    number_in(writer, "memory_total_kb", 1 << 20));
	add_text(writer, "osinfo:kernel=", "kernel", "unknown");
	add_text(writer, "osinfo:hostname=", "hostname", "unknown");
	add_text(writer, "osinfo:distro=", "distro", "unknown");
}

static void add_tasks(const struct fact_writer *writer)
{
	auto_vec struct bytes list = {};
	struct map listed = {};

	vec_for_each(task, &writer->catalog->tasks) {
		uint32_t tid = layout_tid(writer->catalog, task);

		if (!(*map_insert(&listed, tid))++)
			text_printf(&list, "%s%u", list.count ? "," : "", tid);
	}
	text_printf(writer->out, "taskinfo:lines=2\ntaskinfo:nr_tid=%zu\ntaskinfo:tids=%s\n",
		    listed.count, text_string(&list));
	map_free(&listed);
}

static void add_usage(const struct fact_writer *writer)
{
	text_printf(writer->out,
		    "usageinfo:lines=6\nusageinfo:systime=%.6f\nusageinfo:usrtime=%.6f\n",
		    number_in(writer, "system_ns", NS_PER_SECOND),
		    number_in(writer, "user_ns", NS_PER_SECOND));
	add_pair(writer, "usageinfo:ctxsw=", "voluntary_switches", "involuntary_switches",
		 "voluntary / involuntary");
	add_text(writer, "usageinfo:maxrss=", "max_rss_kb", "0");
	add_pair(writer, "usageinfo:pagefault=", "major_faults", "minor_faults", "major / minor");
	add_pair(writer, "usageinfo:iops=", "read_iops", "write_iops", "read / write");
	add_text(writer, "loadinfo:", "load", "0.00 / 0.00 / 0.00");
}

void uftrace_info_write(struct bytes *out, const struct catalog *catalog, const char *executable,
			uint64_t features)
{
	const struct fact_writer writer = { out, catalog };
	bool has_values = features & UFTRACE_ARGUMENT;
	const struct uftrace_header header = {
		UFTRACE_MAGIC,
		UFTRACE_VERSION,
		sizeof(header),
		ELFDATA2LSB,
		ELFCLASS64,
		features,
		SECTIONS | SECTION_UTC_OFFSET | (has_values ? SECTION_ARGUMENTS : 0),
		.max_stack = UFTRACE_DEPTH_LIMIT,
	};

	bytes_add(out, &header, sizeof(header));
	text_printf(out, "exename:%s\n", executable);
	add_text(&writer, "exit_status:", "exit_status", "0");
	add_text(&writer, "cmdline:", "cmdline", "");
	add_machine(&writer);
	add_tasks(&writer);
	add_usage(&writer);
	/* So that each function takes the specs in its module's .dbg. */
	if (has_values)
		text_add(out, "argspec:lines=4\nargauto:\nretauto:\nenumauto:\nauto-args:1\n");
	add_text(&writer, "record_date:", "record_date", "");
	text_printf(out, "elapsed_time:%.9f sec\npattern_type:regex\n",
		    number_in(&writer, "elapsed_ns", NS_PER_SECOND));
	add_text(&writer, "uftrace_version:", "version", "");
	text_printf(out, "utc_offset:%.0f\n", number_in(&writer, "utc_offset_ns", NS_PER_SECOND));
}
