#include "trace/sifter.h"

#include "trace/sieve.h"

struct sifter {
	struct task_reader *reader;
	struct sieve *sieve; /* or NULL */
	bool is_flushed;
	VEC(struct record) passed;
	struct bytes payloads; /* of those, one after another */
};

static void keep_record(void *context, const struct record *record)
{
	struct sifter *sifter = context;

	vec_push(&sifter->passed, *record);
	if (record->payload_size)
		bytes_add(&sifter->payloads, record->payload, record->payload_size);
}

/* The length below which no call matters, whatever its function. */
static uint64_t shortest_kept(const struct filter_rules *rules)
{
	const struct filter_table *table = filter_rules_table(rules);

	if (table->flags & (ACTION_TIME | ACTION_TRACE | ACTION_TRACE_ON | ACTION_TRACE_OFF))
		return 0;
	return table->time_ns;
}

struct sifter *sifter_open(const struct recording *recording, struct task_slice slice,
			   const struct filter_rules *rules, bool tells_of_drops,
			   struct unpacker *unpacker)
{
	struct sifter *sifter = xcalloc(1, sizeof(*sifter));

	sifter->reader =
		task_reader_open(recording, slice, rules ? shortest_kept(rules) : 0, unpacker);
	if (rules && sieve_is_needed(rules))
		sifter->sieve = sieve_new(rules, keep_record, sifter);
	if (sifter->sieve && tells_of_drops)
		sieve_tell_of_drops(sifter->sieve);
	return sifter;
}

void sifter_close(struct sifter *sifter)
{
	if (!sifter)
		return;
	task_reader_close(sifter->reader);
	sieve_free(sifter->sieve);
	vec_free(&sifter->passed);
	vec_free(&sifter->payloads);
	free(sifter);
}

bool sifter_read(struct sifter *sifter, const struct record **records, size_t *count)
{
	*count = task_reader_read(sifter->reader, records);
	if (!sifter->sieve || sifter->is_flushed)
		return *count > 0;

	size_t offset = 0;

	sifter->passed.count = sifter->payloads.count = 0;
	sifter->is_flushed = *count == 0;
	sieve_add_drops(sifter->sieve, task_reader_take_skipped(sifter->reader));
	if (sifter->is_flushed)
		sieve_flush(sifter->sieve);
	else
		sieve_feed(sifter->sieve, *records, *count);
	vec_for_each(record, &sifter->passed) {
		if (record->payload_size)
			record->payload = sifter->payloads.items + offset;
		offset += record->payload_size;
	}
	*records = sifter->passed.items;
	*count = sifter->passed.count;
	return true;
}

const struct task_reader *sifter_reader(const struct sifter *sifter)
{
	return sifter->reader;
}
