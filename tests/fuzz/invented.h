/*
 * invented: makes a recording out of any bytes. Its chunks are sound, so that a reader gets to what
 * they hold: threads, children, values, every kind of event, samples and the kernel's functions.
 */
#pragma once

#include "fuzz.h"
#include "trace/catalog.h"
#include "trace/counts.h"
#include "trace/format/task_writer.h"
#include "trace/sample.h"

#define INVENTED_TASKS 4

static const char *const invented_modules[] = { "/none/prog", "/none/libc.so.6", "[kernel]" };
static const struct {
	const char *name;
	uint32_t module;
} invented_functions[] = {
	{ "main", 0 },
	{ "nest", 0 },
	{ "leaf", 0 },
	{ "play", 0 },
	{ "leaf", 1 },
	{ "fork", 1 },
	{ "execve", 1 },
	{ "_ZN2ns3BoxIiE3putEi", 0 },
	{ "", 0 },
	{ "a,\"\n<\xff", 0 },
	{ "sys_read", 2 },
	{ "schedule", 2 },
	{ SAMPLE_RUNTIME_FRAME, 1 },
};
static const char *const invented_events[] = {
	EVENT_NAME_SAMPLE,    EVENT_NAME_SWITCH_OUT, EVENT_NAME_PREEMPTED, EVENT_NAME_SWITCH_IN,
	EVENT_NAME_TASK_NAME, EVENT_NAME_TASK_NEW,   EVENT_NAME_TASK_EXIT, EVENT_NAME_EXTERNAL,
	EVENT_NAME_CALLSITE,  "read:page-fault",     "diff:page-fault",    "diff:pmu-cycle",
	"watch:cpu",          "watch:var",           "sched:sched_wakeup", EVENT_NAME_COUNTS,
};
static const char *const invented_facts[] = {
	SAMPLE_PERIOD_FACT, KERNEL_DEPTH_FACT, "call_cost_ns", "clock",       "utc_offset_ns",
	"elapsed_ns",       "exit_status",     "cmdline",      "exename",     "user_ns",
	"memory_total_kb",  "attach_pause_ns", "argspec",      "record_date", ONLY_COUNTS_FACT,
};

static inline uint64_t pick(struct cursor *input, uint64_t count)
{
	return cursor_uint(input, 1) % count;
}

/* Mostly small, and now and then of any size. */
static inline uint64_t pick_number(struct cursor *input)
{
	uint64_t first = cursor_uint(input, 1);

	return first < 248 ? first * first : cursor_uint(input, first - 247);
}

static inline void invent_task(struct store_writer *store, uint32_t id, struct cursor *input)
{
	uint64_t choice = cursor_uint(input, 1), pid = 10 + (id ? choice & 1 : 0);

	store_writer_entry(store, STORE_TASK, FIELD_NUMBER(id), FIELD_NUMBER(pick_number(input)),
			   FIELD_NUMBER(choice >> 1 & 1), FIELD_NUMBER(pid),
			   FIELD_NUMBER(choice & 4 ? pid : 10 + id),
			   FIELD_NUMBER(10 + (choice >> 3 & 1)), FIELD_NUMBER(choice >> 4 & 1),
			   FIELD_TEXT("thread"));
}

static inline void invent_catalog(struct store_writer *store, struct cursor *input)
{
	for (uint64_t id = 0; id < 2; id++)
		store_writer_entry(store, STORE_SESSION, FIELD_NUMBER(id), FIELD_NUMBER(id * 9000),
				   FIELD_NUMBER(10 + pick(input, 2)),
				   FIELD_TEXT(invented_modules[0]));
	for (uint64_t id = 0; id < ARRAY_SIZE(invented_modules); id++) {
		store_writer_entry(store, STORE_MODULE, FIELD_NUMBER(id),
				   FIELD_TEXT(invented_modules[id]), FIELD_TEXT("c0ffee"));
		store_writer_entry(store, STORE_MAP, FIELD_NUMBER(0), FIELD_NUMBER(0),
				   FIELD_NUMBER(10), FIELD_NUMBER(id), FIELD_NUMBER(id << 22),
				   FIELD_NUMBER(id << 22), FIELD_NUMBER((id + 1) << 22));
	}
	for (uint64_t id = 0; id < ARRAY_SIZE(invented_functions); id++) {
		uint32_t module = invented_functions[id].module;

		store_writer_entry(store, STORE_FUNCTION, FIELD_NUMBER(id), FIELD_NUMBER(module),
				   FIELD_NUMBER(0x1000 + 16 * id), FIELD_NUMBER(id),
				   FIELD_NUMBER(module == 1),
				   FIELD_TEXT(invented_functions[id].name),
				   FIELD_TEXT(module == 1 ? "libc.so.6" : ""));
		store_writer_entry(store, STORE_SAMPLED_ADDRESS, FIELD_NUMBER(id), FIELD_NUMBER(id),
				   FIELD_NUMBER(id));
		if (id % 2)
			store_writer_entry(store, STORE_SAMPLED_LINES, FIELD_NUMBER(id),
					   FIELD_NUMBER(2), FIELD_TEXT("leaf"),
					   FIELD_TEXT("/usr/include/a.h"), FIELD_NUMBER(id - 1),
					   FIELD_TEXT(""), FIELD_NUMBER(0), FIELD_TEXT(""),
					   FIELD_TEXT("/none/main.c"), FIELD_NUMBER(id),
					   FIELD_TEXT("/none/main.c"), FIELD_NUMBER(1));
		if (id < 4)
			store_writer_entry(store, STORE_SOURCE, FIELD_NUMBER(id), FIELD_NUMBER(id),
					   FIELD_TEXT("/none/main.c"));
	}
	for (uint64_t id = 0; id < ARRAY_SIZE(invented_events); id++)
		store_writer_entry(store, STORE_EVENT_TYPE, FIELD_NUMBER(id),
				   FIELD_TEXT(invented_events[id]));
	store_writer_entry(store, STORE_INFO, FIELD_TEXT(SAMPLE_PERIOD_FACT), FIELD_TEXT("1000"));
	store_writer_entry(store, STORE_INFO, FIELD_TEXT(KERNEL_DEPTH_FACT), FIELD_TEXT("2"));
	store_writer_entry(store, STORE_INFO, FIELD_TEXT("call_cost_ns"), FIELD_TEXT("25.5"));
	for (uint32_t id = 0; id < INVENTED_TASKS; id++)
		invent_task(store, id, input);
}

static inline void invent_entry(struct store_writer *store, struct cursor *input)
{
	uint64_t choice = pick(input, 8), number = pick_number(input);
	auto_free char *digits = xasprintf("%lld", (long long)number);

	if (choice < 3)
		store_writer_entry(
			store, STORE_INFO,
			FIELD_TEXT(invented_facts[pick(input, ARRAY_SIZE(invented_facts))]),
			FIELD_TEXT(choice ? digits : "none"));
	else if (choice == 3)
		store_writer_entry(
			store, STORE_CULLED, FIELD_NUMBER(number % ARRAY_SIZE(invented_functions)),
			FIELD_NUMBER(1), FIELD_NUMBER(pick(input, STORE_BUDGET_UNTIMED + 2)));
	else if (choice == 4)
		store_writer_entry(store, STORE_LEFT_OUT, FIELD_NUMBER(0), FIELD_NUMBER(number),
				   FIELD_TEXT("tiny"), FIELD_TEXT(digits));
	else if (choice == 5)
		store_writer_entry(store, STORE_GAP, FIELD_NUMBER(number), FIELD_TEXT("a gap"));
	else
		store_writer_entry(store, STORE_TASK_END, FIELD_NUMBER(pick(input, INVENTED_TASKS)),
				   FIELD_NUMBER(number), FIELD_TEXT(digits));
}

/* `members` is the payload of a struct, for a value that is one. */
static inline void invent_value(struct cursor *input, const struct bytes *members,
				struct bytes *out)
{
	static const char *const words[] = { NULL,   NULL, "cpu", "major",
					     "comm", "KB", "",    "\"\x1b\xc3" };
	uint64_t parts = cursor_uint(input, 2);
	struct value value = { pick(input, VALUE_TYPE_COUNT),      .size = parts & 15,
			       .argument = parts >> 4 & 1,         .is_cut = parts >> 5 & 1,
			       .is_hidden = parts >> 6 & 1,        .bits = pick_number(input),
			       .name = words[parts >> 7 & 7],      .label = words[parts >> 10 & 7],
			       .type_name = words[parts >> 13 & 7] };
	struct cursor data = value.type == VALUE_STRUCT && members->count
				     ? cursor_over(members->items, members->count)
				     : cursor_slice(input, pick(input, 18));

	value.data = data.at;
	value.data_size = cursor_left(&data);
	value_append(out, &value);
}

/* Some ids are those of no function, and the last number may be cut off. */
static inline void invent_counts(struct cursor *input, uint64_t count, struct bytes *out)
{
	auto_vec struct bytes counts = {};

	for (uint64_t i = 0; i < count; i++) {
		uint64_t id = pick(input, ARRAY_SIZE(invented_functions) + 8);

		bytes_add_varint(&counts, id ? id - 1 : pick_number(input));
		bytes_add_varint(&counts, pick_number(input));
	}
	counts.count -= count == 7;
	counts_make_payload(&counts, out);
}

static inline void invent_payload(struct cursor *input, enum event_role role, struct bytes *out)
{
	auto_vec struct bytes inner = {};
	uint64_t count = pick(input, 8);
	bool is_sample = role == EVENT_SAMPLE;

	if (role == EVENT_COUNTS && count)
		return invent_counts(input, count, out);
	for (uint64_t i = 0; is_sample && i < count; i++)
		bytes_add_varint(&inner, pick(input, 2 * ARRAY_SIZE(invented_functions) + 10));
	if (is_sample) {
		/* Address N lies in function N. */
		struct cursor frames = cursor_over(inner.items, inner.count);
		auto_vec struct bytes addresses = {};

		for (struct sample_frame frame; sample_next_frame(&frames, &frame);)
			bytes_add_varint(&addresses, frame.function);
		sample_make_payload(&inner, out);
		return sample_make_payload(&addresses, out);
	}
	for (uint64_t i = 0; i < count / 4; i++)
		invent_value(input, &(struct bytes){}, &inner);
	for (uint64_t i = 0; i <= count % 4; i++)
		invent_value(input, &inner, out);
}

static inline void invent_record(struct task_writer *writer, uint64_t choice, struct cursor *input)
{
	static const uint8_t kinds[] = { RECORD_ENTRY, RECORD_ENTRY, RECORD_ENTRY, RECORD_EXIT,
					 RECORD_EXIT,  RECORD_EVENT, RECORD_EVENT, RECORD_LOST };
	static const uint8_t entry_causes[8] = { FRAME_RESUMED, FRAME_INHERITED, FRAME_ATTACHED };
	auto_vec struct bytes payload = {};
	struct record record = { .kind = kinds[choice % 8] };
	uint64_t id = cursor_uint(input, 1), delay = pick_number(input);

	record.time = writer->index.last_time + MIN(delay, INT64_MAX - writer->index.last_time);
	if (record.kind == RECORD_ENTRY) {
		record.id = id % 32 % ARRAY_SIZE(invented_functions);
		record.cause = entry_causes[7 - id / 32];
	} else if (record.kind == RECORD_EXIT) {
		record.cause = id % 16 <= FRAME_ESTIMATED ? id % 16 : FRAME_NORMAL;
	} else {
		record.id = record.kind == RECORD_LOST ? id : id % ARRAY_SIZE(invented_events);
	}
	if (choice & 8)
		invent_payload(input,
			       record.kind == RECORD_EVENT
				       ? event_role_of(invented_events[record.id])
				       : EVENT_IN_CALL,
			       &payload);
	record.payload = payload.items;
	record.payload_size = (uint32_t)payload.count;
	task_writer_add(writer, &record);
}

/* Takes all of the input, and returns the file's descriptor. */
static inline int invent_recording(struct cursor input)
{
	struct task_writer writers[INVENTED_TASKS], *writer = writers;
	struct store_writer *store;
	int fd;

	if (store_writer_create_in_memory(&store, &fd))
		abort();
	invent_catalog(store, &input);
	for (uint32_t id = 0; id < INVENTED_TASKS; id++)
		task_writer_open(&writers[id], store, id);
	while (cursor_left(&input)) {
		uint64_t choice = cursor_uint(&input, 1);

		if (choice < 224)
			invent_record(writer, choice, &input);
		else if (choice < 240)
			writer = &writers[choice % INVENTED_TASKS];
		else if (choice < 250)
			task_writer_flush(writer);
		else
			invent_entry(store, &input);
	}
	for (uint32_t id = 0; id < INVENTED_TASKS; id++)
		task_writer_close(&writers[id]);
	if (store_writer_close(store))
		abort();
	return fd;
}
