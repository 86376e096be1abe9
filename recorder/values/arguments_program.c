#include "recorder/values/arguments_program.h"

#include "binary/go/dynamic_types.h"
#include "binary/process/unwind.h"

enum {
	WORD = 8,
	MOST_MEMBERS = 24,
	MOST_ELEMENTS = 8,
	LARGEST_SCALAR = 16,
	/* A struct up to this size is copied in one step, and a larger one member by member. */
	LARGEST_WHOLE_COPY = 512,
	/* The steps that add no field come first, and take far less than this. */
	LARGEST_FIXED_PART = CAPTURE_MAX_OUTPUT / 2,
};

/* Something whose bytes can be fetched: it lies in pieces, or behind a pointer. */
struct object {
	const struct place *place; /* or NULL */
	uint16_t pointer;
	uint16_t copy, status; /* where all of it is already, or NOWHERE */
};

/* Some bytes of the output, or NOWHERE. */
struct fetched {
	uint16_t at, status;
};

static const struct fetched not_fetched = { NOWHERE, NOWHERE };

static uint16_t allot(struct capture_program *program, uint64_t size)
{
	if (size > LARGEST_FIXED_PART - program->fixed_size)
		return NOWHERE;
	program->fixed_size += size;
	return (uint16_t)(program->fixed_size - size);
}

static bool can_fail(enum capture_operation operation)
{
	return operation >= CAPTURE_EXTENDED && operation <= CAPTURE_COUNTERS;
}

/* Gives the step its place in the output. */
static struct fetched add_step(struct capture_program *program, struct capture_step step,
			       uint64_t size)
{
	bool has_status = can_fail(step.operation);

	step.to = size < NOWHERE ? allot(program, size + has_status) : NOWHERE;
	if (step.to == NOWHERE)
		return not_fetched;
	step.size = (uint16_t)size;
	if (has_status)
		step.status = step.to + step.size;
	vec_push(&program->steps, step);
	return (struct fetched){ step.to, has_status ? step.status : NOWHERE };
}

static struct capture_step step_of_piece(const struct piece *piece)
{
	static const enum capture_operation operations[] = {
		[PIECE_GENERAL] = CAPTURE_GENERAL,   [PIECE_VECTOR] = CAPTURE_VECTOR,
		[PIECE_EXTENDED] = CAPTURE_EXTENDED, [PIECE_FRAME] = CAPTURE_FRAME,
		[PIECE_CONSTANT] = CAPTURE_CONSTANT, [PIECE_ADDRESS] = CAPTURE_ADDRESS,
	};

	return (struct capture_step){ .operation = operations[piece->kind],
				      .from = (uint16_t)piece->number,
				      .value = piece->value };
}

static bool lies_in_frame(const struct place *place)
{
	return place->count == 1 && place->pieces[0].kind == PIECE_FRAME && !place->pieces[0].at;
}

static bool is_covered(const struct place *place, uint64_t offset, uint64_t size)
{
	uint64_t end = offset + size;

	for (size_t i = 0; i < place->count; i++)
		if (offset - place->pieces[i].at < place->pieces[i].size)
			offset = place->pieces[i].at + place->pieces[i].size;
	return offset >= end;
}

/* Puts the pieces side by side, as they would lie in memory. */
static struct fetched assemble(struct capture_program *program, const struct place *place)
{
	uint64_t size = 0;
	bool has_status = false;

	for (size_t i = 0; i < place->count; i++) {
		size = MAX(size, place->pieces[i].at + place->pieces[i].size);
		has_status |= can_fail(step_of_piece(&place->pieces[i]).operation);
	}

	uint16_t at = size && size < NOWHERE ? allot(program, size + has_status) : NOWHERE;

	if (at == NOWHERE)
		return not_fetched;
	for (size_t i = 0; i < place->count; i++) {
		struct capture_step step = step_of_piece(&place->pieces[i]);

		step.to = (uint16_t)(at + place->pieces[i].at);
		step.size = (uint16_t)place->pieces[i].size;
		step.status = (uint16_t)(at + size);
		vec_push(&program->steps, step);
	}
	return (struct fetched){ at, has_status ? (uint16_t)(at + size) : NOWHERE };
}

static struct fetched fetch(struct capture_program *program, const struct object *object,
			    uint64_t offset, uint64_t size)
{
	struct capture_step step = { CAPTURE_MEMORY, .from = object->pointer };

	if (object->place && !is_covered(object->place, offset, size))
		return not_fetched;
	if (object->copy != NOWHERE)
		return (struct fetched){ (uint16_t)(object->copy + offset), object->status };
	if (object->place && !lies_in_frame(object->place))
		return not_fetched;
	if (object->place)
		step = step_of_piece(&object->place->pieces[0]);
	step.value = (int64_t)((uint64_t)step.value + offset);
	return add_step(program, step, size);
}

static struct object object_in_place(struct capture_program *program, const struct place *place)
{
	struct fetched copy = not_fetched;

	if (!lies_in_frame(place) || place->pieces[0].size <= LARGEST_WHOLE_COPY)
		copy = assemble(program, place);
	return (struct object){ place, NOWHERE, copy.at, copy.status };
}

/* Of a large object the first byte tells whether it can be read. */
static struct object object_at_pointer(struct capture_program *program, uint16_t pointer,
				       uint64_t size)
{
	struct object object = { NULL, pointer, NOWHERE, NOWHERE };
	struct fetched copy = fetch(program, &object, 0, size <= LARGEST_WHOLE_COPY ? size : 1);

	object.copy = size <= LARGEST_WHOLE_COPY ? copy.at : NOWHERE;
	object.status = copy.status;
	return object;
}

/* One value, or a part of one, on its way to becoming a field. */
struct part {
	const struct object *object;
	struct member member;
	unsigned depth;
	bool is_in_union; /* so its bytes may be no pointer at all */
};

static bool fetch_into(struct capture_program *program, const struct part *part, uint64_t size,
		       enum field_kind kind, struct field *field)
{
	struct fetched bytes = !size && field->type->kind == TYPE_OPAQUE
				       ? (struct fetched){ 0, NOWHERE }
				       : fetch(program, part->object, part->member.offset, size);

	if (bytes.at == NOWHERE)
		return false;
	field->kind = kind;
	field->at = bytes.at;
	field->size = (uint16_t)size;
	field->status = bytes.status;
	return true;
}

static uint16_t add_text_step(struct capture_program *program, uint16_t object,
			      const struct text_layout *text)
{
	struct capture_step step = {
		.operation = text->form == TEXT_TERMINATED ? CAPTURE_STRING : CAPTURE_SLICE,
		.from = (uint16_t)(object + text->pointer_offset),
		.length = (uint16_t)(object + text->length_offset),
		.value = (int64_t)program->string_size,
	};

	program->text_room += program->string_size;
	return add_step(program, step, sizeof(struct capture_text)).at;
}

static void fill_text(struct capture_program *program, const struct part *part,
		      const struct text_layout *text, struct field *field)
{
	uint64_t size = MAX(text->pointer_offset, text->length_offset) + WORD;

	if (!fetch_into(program, part, size, FIELD_STRING, field))
		return;
	field->pointer = (uint16_t)(field->at + text->pointer_offset);
	field->text = add_text_step(program, field->at, text);
	if (field->text == NOWHERE)
		field->kind = FIELD_UNKNOWN;
}

static void fill_letters(struct capture_program *program, const struct part *part,
			 struct field *field)
{
	/* One more than is shown, which tells whether the text goes on. */
	uint64_t size =
		MIN(field->type->size, MIN(program->string_size, LARGEST_FIXED_PART / 8) + 1);

	field->is_cut = size < field->type->size;
	fetch_into(program, part, size, FIELD_LETTERS, field);
}

static void fill_scalar(struct capture_program *program, const struct part *part,
			struct field *field)
{
	const struct member *member = &part->member;
	uint64_t size = field->type->kind == TYPE_EXTENDED ? 10 : field->type->size;

	if (member->bit_size)
		size = (member->bit_offset + member->bit_size + 7U) / 8;
	field->bit_offset = member->bit_offset;
	field->bit_size = member->bit_size;
	if (size <= LARGEST_SCALAR || field->type->kind == TYPE_OPAQUE)
		fetch_into(program, part, size, FIELD_SCALAR, field);
}

static size_t add_field(struct capture_program *program, const struct part *part);

static void add_member(struct capture_program *program, const struct part *whole,
		       struct member member, struct field *field)
{
	const struct type *type = whole->member.type;
	struct part part = { whole->object, member, whole->depth + 1,
			     whole->is_in_union || type->kind == TYPE_UNION };
	uint64_t size = member.bit_size ? 1 : member.type->size;

	/* Damaged DWARF may put a member outside its struct. */
	if (member.is_artificial || member.offset > type->size || size > type->size - member.offset)
		return;
	if (field->member_count == MOST_MEMBERS) {
		field->is_cut = true;
		return;
	}
	part.member.offset += whole->member.offset;
	add_field(program, &part);
	field->member_count++;
}

static void fill_struct(struct capture_program *program, const struct part *part,
			struct field *field)
{
	const struct type *type = field->type;
	bool is_shown = type->kind != TYPE_OPAQUE && part->depth <= !part->member.name;

	field->kind = FIELD_COMPOUND;
	field->is_cut =
		type->is_partial || type->kind == TYPE_OPAQUE || (!is_shown && type->member_count);
	for (size_t i = 0; is_shown && i < type->member_count; i++)
		add_member(program, part, type->members[i], field);
}

static void fill_array(struct capture_program *program, const struct part *part,
		       struct field *field)
{
	const struct type *element = field->type->element;
	uint64_t count = element->size ? field->type->size / element->size : 0;
	bool is_shown = type_is_scalar(element);

	field->kind = FIELD_COMPOUND;
	field->is_cut = !is_shown || !count || count > MOST_ELEMENTS;
	for (uint64_t i = 0; is_shown && i < MIN(count, MOST_ELEMENTS); i++)
		add_member(program, part,
			   (struct member){ .type = element, .offset = i * element->size }, field);
}

static void add_part_at(struct capture_program *program, const struct object *object,
			struct member member, struct field *field)
{
	add_field(program, &(struct part){ object, member, .depth = 1 });
	field->member_count++;
}

static void fill_go_slice(struct capture_program *program, const struct part *part,
			  struct field *field)
{
	const struct type *element = field->type->slice_element;

	if (!fetch_into(program, part, 2 * WORD, FIELD_SLICE, field) || !element ||
	    part->depth > 1 || (!type_is_scalar(element) && !element->text.form))
		return;

	struct object elements =
		object_at_pointer(program, field->at, MOST_ELEMENTS * element->size);

	for (uint64_t i = 0; i < MOST_ELEMENTS; i++)
		add_part_at(program, &elements,
			    (struct member){ .type = element, .offset = i * element->size }, field);
}

/* Only the type says what the value holds, so all that it may hold is copied. */
static void fill_go_interface(struct capture_program *program, const struct part *part,
			      struct field *field)
{
	static const struct type pointer = { TYPE_POINTER, .size = WORD };
	static const struct type string = { TYPE_STRUCT, .size = 2 * WORD,
					    .text = { TEXT_SLICE, .length_offset = WORD } };

	if (!fetch_into(program, part, 2 * WORD, FIELD_INTERFACE, field))
		return;

	bool has_table = field->type->go_form == GO_INTERFACE;
	const struct object type = { NULL, field->at, has_table ? NOWHERE : field->at, NOWHERE };
	const struct object value = { NULL, (uint16_t)(field->at + WORD), NOWHERE, NOWHERE };

	add_part_at(program, &type, (struct member){ .type = &pointer, .offset = has_table * WORD },
		    field);
	for (uint64_t at = 0; at < GO_VALUE_HEAD_SIZE; at += string.size)
		add_part_at(program, &value, (struct member){ .type = &string, .offset = at },
			    field);
}

static void fill_field(struct capture_program *program, const struct part *part,
		       struct field *field)
{
	static const struct text_layout c_string = { .form = TEXT_TERMINATED };
	const struct type *type = field->type;

	if (type->kind == TYPE_UNKNOWN || type->kind == TYPE_VOID)
		return;
	if (type->text.form && !part->is_in_union)
		fill_text(program, part, &type->text, field);
	else if (type->kind == TYPE_STRING && !part->is_in_union)
		fill_text(program, part, &c_string, field);
	else if (type->go_form == GO_SLICE)
		fill_go_slice(program, part, field);
	else if (type->go_form)
		fill_go_interface(program, part, field);
	else if (type_is_scalar(type) || type->format)
		fill_scalar(program, part, field);
	else if (!type->element)
		fill_struct(program, part, field);
	else if (type->element->kind == TYPE_CHAR && type->element->size == 1 && type->size)
		fill_letters(program, part, field);
	else
		fill_array(program, part, field);
}

static struct field unknown_field(const struct member *member)
{
	return (struct field){
		.type = member->type, .name = member->name, .address = NOWHERE, .status = NOWHERE
	};
}

static size_t add_field(struct capture_program *program, const struct part *part)
{
	struct field field = unknown_field(&part->member);
	size_t index = program->fields.count;

	vec_push(&program->fields, field);
	fill_field(program, part, &field);
	field.descendants = (uint16_t)(program->fields.count - index - 1);
	program->fields.items[index] = field;
	return index;
}

/* What an object holds, or else its address. */
static size_t add_pointee(struct capture_program *program, const struct object *holder,
			  const struct type *type)
{
	struct fetched pointer = fetch(program, holder, 0, WORD);
	struct member member = { .type = type };

	if (pointer.at == NOWHERE) {
		vec_push(&program->fields, unknown_field(&member));
		return program->fields.count - 1;
	}

	struct object object = object_at_pointer(program, pointer.at, type->size);
	size_t index = add_field(program, &(struct part){ .object = &object, .member = member });

	program->fields.items[index].address = pointer.at;
	program->fields.items[index].status = object.status;
	return index;
}

/* An empty struct is known wherever it is, and an opaque one shows nothing anyway. */
static bool needs_place(const struct type *type)
{
	return type->kind != TYPE_OPAQUE &&
	       (type->kind != TYPE_STRUCT || type->member_count || type->text.form);
}

void capture_program_add_value(struct capture_program *program, const struct parameter *value,
			       uint8_t argument, bool is_hidden)
{
	struct object object = object_in_place(program, &value->place);
	struct part whole = { .object = &object, .member.type = value->type };
	size_t index = program->fields.count;

	if (!value->place.count && needs_place(value->type))
		vec_push(&program->fields, unknown_field(&whole.member));
	else if (value->place.is_indirect && value->place.count)
		add_pointee(program, &object, value->type);
	else if (value->pointee)
		add_pointee(program, &object, value->pointee);
	else
		add_field(program, &whole);

	struct field *field = &program->fields.items[index];

	field->is_pointee = value->pointee && !value->place.is_indirect;
	field->argument = argument;
	field->is_hidden = is_hidden;
}

uint16_t capture_program_add_cpu(struct capture_program *program)
{
	return add_step(program, (struct capture_step){ .operation = CAPTURE_CPU }, sizeof(int32_t))
		.at;
}

uint16_t capture_program_add_counters(struct capture_program *program, enum capture_source source)
{
	struct capture_step step = { CAPTURE_COUNTERS, .from = (uint16_t)source };

	return add_step(program, step, sizeof(struct capture_counters)).at;
}

uint16_t capture_program_add_return_address(struct capture_program *program)
{
	struct piece piece = abi_return_address();

	return add_step(program, step_of_piece(&piece), piece.size).at;
}

uint16_t capture_program_add_stack(struct capture_program *program, size_t size)
{
	static const uint8_t columns[ARCH_SAMPLED_COUNT] = ARCH_SAMPLED_COLUMNS;
	uint16_t first = (uint16_t)program->fixed_size;

	for (size_t i = 0; i < ARCH_SAMPLED_COUNT; i++)
		add_step(program, (struct capture_step){ CAPTURE_GENERAL, .from = columns[i] },
			 WORD);
	program->text_room += size;
	add_step(program, (struct capture_step){ CAPTURE_STACK, .value = (int64_t)size },
		 sizeof(struct capture_text));
	return first;
}

uint16_t capture_program_add_variable(struct capture_program *program, uint64_t address,
				      bool is_slot, size_t size)
{
	struct capture_step step = { CAPTURE_ADDRESS, .value = (int64_t)address };

	step = (struct capture_step){ CAPTURE_MEMORY, .from = add_step(program, step, WORD).at };
	if (is_slot)
		step.from = add_step(program, step, WORD).at;
	return add_step(program, step, size).at;
}

void capture_program_finish(struct capture_program *program)
{
	/* A value that is only `?` needs no bytes, but an event without any has no sample. */
	if (program->fields.count && !program->fixed_size)
		add_step(program, (struct capture_step){ .operation = CAPTURE_CONSTANT }, 1);

	struct capture_header header = {
		.fixed_size = (uint16_t)program->fixed_size,
		.room = (uint16_t)MIN(program->fixed_size + program->text_room, CAPTURE_MAX_OUTPUT),
	};

	if (program->steps.count) {
		bytes_add(&program->code, &header, sizeof(header));
		bytes_add(&program->code, program->steps.items,
			  program->steps.count * sizeof(struct capture_step));
	}
	vec_free(&program->steps);
}

void capture_program_free(struct capture_program *program)
{
	vec_free(&program->steps);
	vec_free(&program->fields);
	vec_free(&program->code);
}
