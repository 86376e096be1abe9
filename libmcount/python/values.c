#include "libmcount/python/values.h"

#include "libmcount/freestanding.h"
#include "libmcount/stream.h"

#define CODE_HAS_STAR_ARGUMENTS 0x4
#define CODE_HAS_STAR_KEYWORDS 0x8
#define LOCAL_IS_CELL 0x40

static size_t room_for_data(void)
{
	return MAX(python.setup.string_size, PYTHON_LARGEST_INT);
}

static size_t put_bytes(struct python_value *value, const void *data, size_t size, size_t room)
{
	value->is_cut = size > room;
	memcpy(value + 1, data, MIN(size, room));
	return MIN(size, room);
}

/* False if it is too large. */
static bool put_int(struct python_value *value, struct py_object *number)
{
	int overflows;
	long long small = python.long_as_long_long(number, &overflows);
	size_t size = overflows ? python.long_num_bits(number) / 8 + 1 : sizeof(small);

	if (size > PYTHON_LARGEST_INT)
		return false;
	if (overflows)
		python.long_as_byte_array(number, (uint8_t *)(value + 1), size, true, true, false);
	else
		memcpy(value + 1, &small, size);
	value->size = (uint16_t)size;
	return true;
}

/* Returns how many bytes it has written. There must be room for an int. */
static size_t put_value(uint8_t *out, size_t room, unsigned number, struct py_object *object)
{
	struct python_value *value = (struct python_value *)out;
	const struct py_object *type = py_type_of(object);
	size_t text_room = MIN(room - sizeof(*value), python.setup.string_size);
	bool is_cut;

	*value = (struct python_value){ .kind = PYTHON_NONE, .number = (uint8_t)number };
	if (type == python.bool_type) {
		value->kind = object == python.true_object ? PYTHON_TRUE : PYTHON_FALSE;
	} else if (type == python.int_type && put_int(value, object)) {
		value->kind = PYTHON_INT;
	} else if (type == python.float_type) {
		value->kind = PYTHON_FLOAT;
		value->size = (uint16_t)put_bytes(value, &py_member(uint64_t, object, 0), 8, 8);
	} else if (type == python.string_type) {
		value->kind = PYTHON_STRING;
		value->size = (uint16_t)python_copy_string(object, out + sizeof(*value), text_room,
							   &is_cut);
		value->is_cut = is_cut;
	} else if (type == python.bytes_type) {
		value->kind = PYTHON_BYTES;
		value->size = (uint16_t)put_bytes(value, py_bytes_of(object), py_size_of(object),
						  text_room);
	} else if (object != python.none) {
		value->kind = PYTHON_OTHER;
		value->size = (uint16_t)put_bytes(value, py_type_name(type),
						  strlen(py_type_name(type)), PYTHON_LARGEST_INT);
	}
	return sizeof(*value) + value->size;
}

static struct py_object *local_of(const struct py_frame *frame, size_t index)
{
	return py_frame_reference(frame, python.layout.frame.locals + 8 * index);
}

/* Up to 3.10, cells follow the locals, and a table tells which argument each has taken over. */
static struct py_object *find_old_cell(const struct py_frame *frame, size_t index)
{
	const struct py_object *code = py_frame_code(frame);
	const long *arguments = py_field(long *, code, python.layout.code.file - 8);
	const struct py_object *names =
		py_field(struct py_object *, code, python.layout.code.file - 16);

	for (size_t i = 0; arguments && i < py_size_of(names); i++)
		if (arguments[i] == (long)index)
			return local_of(frame,
					py_field(uint32_t, code, python.layout.code.local_count) +
						i);
	return NULL;
}

/* An argument that an inner function uses has moved into a cell by now. May give NULL. */
static struct py_object *argument_of(const struct py_frame *frame, size_t index)
{
	struct py_object *local = local_of(frame, index), *cell = NULL;

	if (python.setup.minor_version <= 10) {
		cell = local ? NULL : find_old_cell(frame, index);
	} else if (local && py_type_of(local) == python.cell_type) {
		const struct py_object *kinds = py_field(struct py_object *, py_frame_code(frame),
							 python.layout.code.file - 8);

		cell = py_bytes_of(kinds)[index] & LOCAL_IS_CELL ? local : NULL;
	}
	return cell ? py_member(struct py_object *, cell, 0) : local;
}

static size_t argument_count(const struct py_object *code)
{
	uint32_t flags = py_field(uint32_t, code, python.layout.code.flags);

	return py_field(uint32_t, code, python.layout.code.positional_count) +
	       py_field(uint32_t, code, python.layout.code.keyword_count) +
	       !!(flags & CODE_HAS_STAR_ARGUMENTS) + !!(flags & CODE_HAS_STAR_KEYWORDS);
}

void python_write_call(uint32_t word, uint64_t sp, const struct py_frame *frame, uint64_t wanted)
{
	const size_t least = sizeof(struct python_value) + PYTHON_LARGEST_INT;
	size_t count = MIN(argument_count(py_frame_code(frame)), 64), left = 0, size = 0;

	for (size_t i = 0; i < count; i++)
		left += wanted >> i & 1;
	if (!left)
		return stream_write(word, sp);

	size_t room =
		MIN(left * (sizeof(struct python_value) + room_for_data()), CAPTURE_MAX_OUTPUT);
	struct draft draft;
	uint8_t *out = draft_open(&draft, word, sp, room);

	if (!out)
		return;
	for (unsigned i = 0; i < count; i++) {
		struct py_object *argument = wanted >> i & 1 ? argument_of(frame, i) : NULL;

		if (argument)
			size += put_value(out + size, room - size - --left * least, i + 1,
					  argument);
	}
	draft_close(&draft, stream_now(), size);
}

void python_write_return(uint32_t word, uint64_t sp, struct py_object *result)
{
	size_t room = sizeof(struct python_value) + room_for_data();
	uint64_t time = stream_now();
	struct draft draft;
	uint8_t *out = draft_open(&draft, word, sp, room);

	if (out)
		draft_close(&draft, time, put_value(out, room, 0, result));
}
