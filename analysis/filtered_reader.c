#include "analysis/filtered_reader.h"

#include "trace/filter/duration_filter.h"

struct filtered_reader {
	struct task_reader *reader;
	struct duration_filter *filter; /* or NULL */
	bool is_flushed;
	VEC(struct record) passed;
	struct bytes payloads; /* of those, one after another */
};

static void keep_record(void *context, const struct record *record)
{
	struct filtered_reader *filtered = context;

	vec_push(&filtered->passed, *record);
	if (record->payload_size)
		bytes_add(&filtered->payloads, record->payload, record->payload_size);
}

/* The length below which no call matters, whatever its function. */
static uint64_t shortest_kept(const struct filter_rules *rules)
{
	const struct filter_table *table = filter_rules_table(rules);

	if (table->flags & (ACTION_TIME | ACTION_TRACE | ACTION_TRACE_ON | ACTION_TRACE_OFF))
		return 0;
	return table->time_ns;
}

struct filtered_reader *filtered_reader_open(const struct recording *recording,
					     struct task_slice slice,
					     const struct filter_rules *rules, bool tells_of_drops,
					     struct unpacker *unpacker)
{
	struct filtered_reader *filtered = xcalloc(1, sizeof(*filtered));

	filtered->reader =
		task_reader_open(recording, slice, rules ? shortest_kept(rules) : 0, unpacker);
	if (rules && duration_filter_is_needed(rules))
		filtered->filter = duration_filter_new(rules, keep_record, filtered);
	if (filtered->filter && tells_of_drops)
		duration_filter_tell_of_drops(filtered->filter);
	return filtered;
}

void filtered_reader_close(struct filtered_reader *filtered)
{
	if (!filtered)
		return;
	task_reader_close(filtered->reader);
	duration_filter_free(filtered->filter);
	vec_free(&filtered->passed);
	vec_free(&filtered->payloads);
	free(filtered);
}

/* The reader's counts of what it left out are not records for the filter to judge. */
static void filter_batch(struct duration_filter *filter, const struct record *records, size_t count)
{
	size_t first = 0;

	for (size_t i = 0; i < count; i++) {
		if (likely(records[i].kind != RECORD_DROPPED))
			continue;
		duration_filter_take(filter, records + first, i - first);
		duration_filter_add_drops(filter, records[i].id);
		first = i + 1;
	}
	duration_filter_take(filter, records + first, count - first);
}

bool filtered_reader_read(struct filtered_reader *filtered, const struct record **records,
			  size_t *count)
{
	*count = task_reader_read(filtered->reader, records);
	if (!filtered->filter || filtered->is_flushed)
		return *count > 0;

	size_t offset = 0;

	filtered->passed.count = filtered->payloads.count = 0;
	filtered->is_flushed = *count == 0;
	duration_filter_add_drops(filtered->filter, task_reader_take_skipped(filtered->reader));
	if (filtered->is_flushed)
		duration_filter_flush(filtered->filter);
	else
		filter_batch(filtered->filter, *records, *count);
	vec_for_each(record, &filtered->passed) {
		if (record->payload_size)
			record->payload = filtered->payloads.items + offset;
		offset += record->payload_size;
	}
	*records = filtered->passed.items;
	*count = filtered->passed.count;
	return true;
}

const struct task_reader *filtered_reader_reader(const struct filtered_reader *filtered)
{
	return filtered->reader;
}
