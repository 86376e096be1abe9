#include "trace/uftrace/side_events.h"

#include <ctype.h>

#include "trace/uftrace/files.h"
#include "trace/uftrace/format.h"
#include "trace/value.h"
#include "utils/sort.h"

static bool has_text(uint32_t event)
{
	return event == UFTRACE_TASK_NAME || event == UFTRACE_EXTERNAL;
}

static uint32_t keep_text(struct side_events *events, const char *text)
{
	uint32_t place = (uint32_t)events->texts.count;

	bytes_add_string(&events->texts, text);
	return place;
}

static void keep_perf_record(void *context, const struct uftrace_perf_record *perf_record)
{
	struct side_events *events = context;
	const uint64_t *task = map_find(&events->first_tasks, perf_record->tid);

	if (!task)
		return;
	events->last_time = MAX(events->last_time, perf_record->time);
	vec_push(&events->by_task.items[*task],
		 { perf_record->time, perf_record->event,
		   has_text(perf_record->event) ? keep_text(events, perf_record->name)
						: perf_record->cpu });
}

static void read_external(struct side_events *events, struct folder *folder)
{
	auto_free char *text = file_text(folder, "extern.dat", 0);

	for (char *rest = text, *line; (line = next_line(&rest));) {
		const char *at = line + strspn(line, " \t\xef\xbb\xbf");

		if (!isdigit((unsigned char)*at))
			continue;

		uint64_t time = read_timestamp(&at);

		vec_push(&events->by_task.items[0],
			 { time, UFTRACE_EXTERNAL, keep_text(events, at + strspn(at, " \t")) });
	}
}

void side_events_read(struct folder *folder, const struct catalog *catalog, struct side_events *out)
{
	vec_resize(&out->by_task, catalog->tasks.count + 1);
	for (size_t id = catalog->tasks.count; id-- > 0;)
		*map_insert(&out->first_tasks, catalog->tasks.items[id].tid) = id;
	uftrace_perf_visit(folder, keep_perf_record, out);
	read_external(out, folder);
	vec_for_each(list, &out->by_task)
		sort_by_leading_key(list->items, list->count, sizeof(*list->items));
}

void side_events_free(struct side_events *events)
{
	vec_for_each(list, &events->by_task)
		vec_free(list);
	vec_free(&events->by_task);
	map_free(&events->first_tasks);
	vec_free(&events->texts);
}

const char *side_event_text(const struct side_events *events, const struct side_event *event)
{
	return (const char *)events->texts.items + event->detail;
}

void side_event_values(const struct side_events *events, const struct side_event *event,
		       struct bytes *payload)
{
	if (has_text(event->event))
		value_append(
			payload,
			&(struct value){ .type = VALUE_STRING,
					 .name = event->event == UFTRACE_TASK_NAME ? "comm" : NULL,
					 .data = side_event_text(events, event),
					 .data_size = strlen(side_event_text(events, event)) });
	else if (event->event != UFTRACE_TASK_NEW && event->event != UFTRACE_TASK_EXIT)
		value_append(payload, &(struct value){ .type = VALUE_SIGNED,
						       .is_hidden = true,
						       .bits = event->detail,
						       .name = "cpu" });
}
