#include "trace/uftrace/perf.h"

#include <dirent.h>
#include <linux/perf_event.h>

#include "trace/uftrace/format.h"
#include "utils/text.h"

/* pid, tid and time end every record. */
#define TRAILER_SIZE 16

static uint32_t event_of(const struct perf_event_header *header)
{
	switch (header->type) {
	case PERF_RECORD_SWITCH:
		if (!(header->misc & PERF_RECORD_MISC_SWITCH_OUT))
			return UFTRACE_SWITCH_IN;
		return header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? UFTRACE_PREEMPTED
									  : UFTRACE_SWITCH_OUT;
	case PERF_RECORD_FORK:
		return UFTRACE_TASK_NEW;
	case PERF_RECORD_EXIT:
		return UFTRACE_TASK_EXIT;
	case PERF_RECORD_COMM:
		return UFTRACE_TASK_NAME;
	default:
		return 0;
	}
}

static bool read_record(struct cursor record, struct uftrace_perf_record *perf_record)
{
	struct cursor body = cursor_slice(&record, cursor_left(&record) - TRAILER_SIZE);

	cursor_take(&record, sizeof(uint32_t));
	perf_record->tid = (uint32_t)cursor_uint(&record, sizeof(uint32_t));
	perf_record->time = cursor_uint(&record, sizeof(uint64_t));
	if (perf_record->event == UFTRACE_TASK_NAME) {
		perf_record->tid = (uint32_t)(cursor_uint(&body, sizeof(uint64_t)) >> 32);
		snprintf(perf_record->name, sizeof(perf_record->name), "%s", cursor_string(&body));
	} else if (perf_record->event == UFTRACE_TASK_NEW ||
		   perf_record->event == UFTRACE_TASK_EXIT) {
		cursor_take(&body, sizeof(uint64_t));
		perf_record->tid = (uint32_t)cursor_uint(&body, sizeof(uint64_t));
		perf_record->time = cursor_uint(&body, sizeof(uint64_t));
	}
	return perf_record->event && !body.failed && !record.failed &&
	       perf_record->time <= INT64_MAX;
}

static void visit_file(struct folder *folder, const char *name, perf_visitor *visit, void *context)
{
	auto_cleanup(file_unmap) struct mapped_file file = file_map(folder, name);
	struct cursor records = cursor_over(file.data, file.size);
	uint32_t cpu = (uint32_t)strtoul(name + strlen("perf-cpu"), NULL, 10);
	struct perf_event_header header;

	while (cursor_left(&records) && cursor_copy(&records, &header, sizeof(header))) {
		struct uftrace_perf_record perf_record = { .event = event_of(&header), .cpu = cpu };

		if (header.size < sizeof(header)) {
			folder->failure =
				error_new("%s/%s is damaged at byte %zu", folder->path, name,
					  file.size - cursor_left(&records) - sizeof(header));
			return;
		}
		if (read_record(cursor_slice(&records, header.size - sizeof(header)), &perf_record))
			visit(context, &perf_record);
	}
	if (records.failed)
		folder_note_cut(folder, name);
}

static int is_perf_file(const struct dirent *entry)
{
	return text_starts_with(entry->d_name, "perf-cpu");
}

void uftrace_perf_visit(struct folder *folder, perf_visitor *visit, void *context)
{
	auto_free struct dirent **entries = NULL;
	int count = scandir(folder->path, &entries, is_perf_file, versionsort);

	for (int i = 0; i < count; i++) {
		visit_file(folder, entries[i]->d_name, visit, context);
		free(entries[i]);
	}
}
