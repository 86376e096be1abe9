#include "recorder/python/mixed_sample.h"

#include "trace/sample.h"

#define PLACES "calltrail:places"

struct mixing {
	struct cursor frames, places; /* both innermost first */
	struct bytes mixed;
	bool is_outside_innermost;
};

void mixed_sample_add_places(const struct bytes *places, struct bytes *payload)
{
	value_append(payload, &(struct value){ VALUE_RAW_STRUCT, .is_hidden = true, .name = PLACES,
					       .data = places->items, .data_size = places->count });
}

/*
 * Takes the native frames that lie below `sp`. Between two Python frames, the interpreter's own say
 * nothing new. The first that does not lie below is the loop, and is among those next time.
 */
static void take_below(struct mixing *mixing, uint64_t sp)
{
	struct cursor places = mixing->places;
	struct frame_place place;
	struct sample_frame frame;

	for (; cursor_copy(&places, &place, sizeof(place)); mixing->places = places) {
		if (place.sp >= sp || !sample_next_frame(&mixing->frames, &frame))
			return;
		if (!mixing->is_outside_innermost || !place.is_of_interpreter || frame.is_traced)
			sample_add_frame(&mixing->mixed, frame);
	}
}

/* `others` gets the values that are neither the frames nor the places. */
static bool find_places(struct cursor values, struct cursor *places, struct bytes *others)
{
	struct value value;
	bool has_places = false;

	for (size_t i = 0; value_next(&values, &value); i++) {
		if (value.name && !strcmp(value.name, PLACES)) {
			*places = cursor_over(value.data, value.data_size);
			has_places = true;
		} else if (i) {
			value_append(others, &value);
		}
	}
	return has_places;
}

bool mixed_sample_make(const struct record *event, const struct open_frames *open,
		       struct catalog_writer *catalog, struct bytes *payload)
{
	struct cursor values = cursor_over(event->payload, event->payload_size);
	struct mixing mixing = { .frames = sample_frames_of(values) };
	auto_vec struct bytes others = {};

	if (!find_places(values, &mixing.places, &others))
		return false;
	for (size_t i = open->frames.count; i--;) {
		const struct open_frame *frame = &open->frames.items[i];
		uint32_t id = frame->return_word & EVENT_ID_MASK;

		if (!(frame->flags & FRAME_INTERPRETED))
			continue;
		take_below(&mixing, frame->sp ?: UINT64_MAX);
		sample_add_frame(&mixing.mixed,
				 (struct sample_frame){ catalog_function_id(catalog, id), true });
		mixing.is_outside_innermost = true;
	}
	take_below(&mixing, UINT64_MAX);
	sample_make_payload(&mixing.mixed, payload);
	bytes_add(payload, others.items, others.count);
	vec_free(&mixing.mixed);
	return true;
}
