#include "tests/unit/support/made_recording.h"

#include "trace/counts.h"
#include "trace/format/task_writer.h"

#define START_TIME 1000

enum {
	SWITCH_OUT,
	SWITCH_IN,
	COUNTS,
};

static void write_catalog(struct store_writer *store)
{
	store_writer_entry(store, STORE_MODULE, FIELD_NUMBER(0), FIELD_TEXT("/bin/made"),
			   FIELD_TEXT(""));
	store_writer_entry(store, STORE_SESSION, FIELD_NUMBER(0), FIELD_NUMBER(1), FIELD_NUMBER(10),
			   FIELD_TEXT("/bin/made"));
	store_writer_entry(store, STORE_EVENT_TYPE, FIELD_NUMBER(SWITCH_OUT),
			   FIELD_TEXT(EVENT_NAME_SWITCH_OUT));
	store_writer_entry(store, STORE_EVENT_TYPE, FIELD_NUMBER(SWITCH_IN),
			   FIELD_TEXT(EVENT_NAME_SWITCH_IN));
	store_writer_entry(store, STORE_EVENT_TYPE, FIELD_NUMBER(COUNTS),
			   FIELD_TEXT(EVENT_NAME_COUNTS));
	for (int id = 0; id < MADE_FUNCTIONS; id++) {
		const char name[] = { (char)('a' + id), '\0' };

		store_writer_entry(store, STORE_FUNCTION, FIELD_NUMBER(id), FIELD_NUMBER(0),
				   FIELD_NUMBER(16ULL * id), FIELD_NUMBER(16), FIELD_NUMBER(0),
				   FIELD_TEXT(name), FIELD_TEXT(""));
	}
}

static void open_task(struct task_writer *writer, struct store_writer *store, uint32_t task)
{
	store_writer_entry(store, STORE_TASK, FIELD_NUMBER(task), FIELD_NUMBER(START_TIME),
			   FIELD_NUMBER(0), FIELD_NUMBER(10), FIELD_NUMBER(10 + task),
			   FIELD_NUMBER(0), FIELD_NUMBER(0), FIELD_TEXT("made"));
	task_writer_open(writer, store, task);
}

static void add_random_record(struct task_writer *writer, unsigned *seed, uint64_t *time,
			      bool is_plain)
{
	auto_vec struct bytes payload = {};
	unsigned choice = (unsigned)rand_r(seed) % 100;
	struct record record = { .time = *time += 1 + rand_r(seed) % (choice % 10 ? 40 : 4000) };

	if (choice < 4 && !is_plain) {
		task_writer_add(writer,
				&(struct record){ *time, SWITCH_OUT, .kind = RECORD_EVENT });
		record = (struct record){ *time += rand_r(seed) % 900, SWITCH_IN,
					  .kind = RECORD_EVENT };
	} else if (choice < 58 - writer->stack.count || !writer->stack.count) {
		record.id = (uint32_t)rand_r(seed) % MADE_FUNCTIONS;
	} else {
		record.kind = RECORD_EXIT;
		record.cause = choice > 96 && !is_plain ? FRAME_UNWOUND : FRAME_NORMAL;
	}
	if (choice % 7 == 5 && !is_plain) {
		value_append(&payload, &(struct value){ VALUE_SIGNED, .bits = choice });
		record.payload = payload.items;
		record.payload_size = (uint32_t)payload.count;
	}
	task_writer_add(writer, &record);
}

int made_recording_write_runs(unsigned seed, size_t records_in_thread, size_t records_in_chunk,
			      size_t plain_run)
{
	struct store_writer *store;
	int fd;

	if (store_writer_create_unnamed(&store, &fd))
		abort();
	write_catalog(store);
	for (uint32_t task = 0; task < 2; task++) {
		struct task_writer writer;
		uint64_t time = START_TIME;

		open_task(&writer, store, task);
		for (size_t i = 1; i <= records_in_thread; i++) {
			add_random_record(&writer, &seed, &time, i % plain_run);
			if (i % records_in_chunk == 0)
				task_writer_flush(&writer);
		}
		task_writer_close(&writer);
	}
	if (store_writer_close(store))
		abort();
	return fd;
}

int made_recording_write(unsigned seed, size_t records_in_thread, size_t records_in_chunk)
{
	return made_recording_write_runs(seed, records_in_thread, records_in_chunk, 1);
}

int made_recording_write_naps(size_t naps)
{
	static const uint32_t events[] = { SWITCH_OUT, COUNTS, COUNTS, SWITCH_IN };
	auto_vec struct bytes counts = {}, payload = {};
	struct store_writer *store;
	struct task_writer writer;
	uint64_t time = START_TIME;
	int fd;

	if (store_writer_create_unnamed(&store, &fd))
		abort();
	write_catalog(store);
	open_task(&writer, store, 0);
	counts_add(&counts, (struct function_count){ .function = 1, .calls = 1 });
	counts_make_payload(&counts, &payload);
	task_writer_add(&writer, &(struct record){ .time = time });
	for (size_t i = 0; i < naps * ARRAY_SIZE(events); i++) {
		uint32_t event = events[i % ARRAY_SIZE(events)];

		task_writer_add(&writer,
				&(struct record){ time += 10, event, .kind = RECORD_EVENT,
						  .payload_size = event == COUNTS
									  ? (uint32_t)payload.count
									  : 0,
						  .payload = payload.items });
		task_writer_flush(&writer);
	}
	task_writer_close(&writer);
	if (store_writer_close(store))
		abort();
	return fd;
}

struct error *made_recording_open(int fd, struct recording **out)
{
	auto_free char *path = xasprintf("/proc/self/fd/%d", fd);

	return recording_open(path, &(struct recording_options){}, out);
}
