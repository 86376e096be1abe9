/*
 * value: the payload of a record: arguments, a return value or an event's fields.
 *
 * A payload is a run of values, each of which says what it is, so that no view needs a spec or
 * debug information. A value is its type (a byte), a byte of value_part bits, and then the parts
 * that those name, in that order. Reading checks every bound.
 */
#pragma once

#include "utils/bytes.h"
#include "utils/cursor.h"

/* The numbers are part of the recording's format. The letters are those of argument specs. */
enum value_type {
	VALUE_UNKNOWN,    /* ?  it could not be located */
	VALUE_UNREADABLE, /* <0x10>  `bits` points nowhere */
	VALUE_GUESSED,    /* d: decimal if small, else hex */
	VALUE_SIGNED,     /* i */
	VALUE_UNSIGNED,   /* u: hex above 100000 */
	VALUE_HEX,        /* x */
	VALUE_OCTAL,      /* o */
	VALUE_CHAR,       /* c */
	VALUE_FLOAT,      /* f: `data` is 4 or 8 bytes of IEEE, 10 of x87 or 16 of binary128 */
	VALUE_STRING,     /* s: `data`, perhaps cut */
	VALUE_STD_STRING, /* S: likewise, shown as "text"s */
	VALUE_POINTER,    /* p: `label` is the symbol at `bits`, if any */
	VALUE_ENUM,       /* e: `label` is the text of `bits`; `type_name` */
	VALUE_RAW_STRUCT, /* t: `data` is its bytes; `type_name` */
	VALUE_STRUCT,     /* `data` is a payload of named members, perhaps cut; `type_name`.
			     `bits` is its address if it was passed through a pointer */
	VALUE_BOOL,
	VALUE_DECIMAL,    /* unsigned, and never hex */
	VALUE_DIFFERENCE, /* signed, always with its sign */
	VALUE_BARE_HEX,   /* without 0x */
	VALUE_LITERAL,    /* `data` is a text that is shown as it is, such as None */
	VALUE_TYPE_COUNT
};

enum value_part {
	VALUE_HAS_SHAPE = 1 << 0,     /* two bytes: size, argument */
	VALUE_HAS_BITS = 1 << 1,      /* a varint */
	VALUE_HAS_NAME = 1 << 2,      /* a text */
	VALUE_HAS_LABEL = 1 << 3,     /* a text */
	VALUE_HAS_TYPE_NAME = 1 << 4, /* a text */
	VALUE_HAS_DATA = 1 << 5,      /* a blob */
	VALUE_IS_CUT = 1 << 6,
	VALUE_IS_HIDDEN = 1 << 7,
};

/* Whatever does not apply is zero. */
struct value {
	enum value_type type;
	uint8_t size;     /* how many bytes of `bits` count; 0 means 8 */
	uint8_t argument; /* the N of argN, by which conditions find it */
	bool is_cut;      /* there was more */
	bool is_hidden;   /* captured for a condition only, and never shown */
	uint64_t bits;
	const char *name;  /* of a member or an event's field */
	const char *label; /* see the types; after a number, its unit */
	const char *type_name;
	const void *data;
	size_t data_size;
};

void value_append(struct bytes *payload, const struct value *value);

/* The first bytes of a value that has only `bits`. They are computed once, from a model value. */
struct value_head {
	uint8_t bytes[4];
	uint8_t size;
};

#define VALUE_NUMBER_ROOM (4 + VARINT_ROOM)

struct value_head value_head_of(const struct value *model);

/* Writes what value_append() would, and returns its end. There must be VALUE_NUMBER_ROOM. */
static inline uint8_t *value_put_number(uint8_t *out, const struct value_head *head, uint64_t bits)
{
	size_t head_size = head->size;
	uint8_t parts = head->bytes[1];

	memcpy(out, head->bytes, sizeof(head->bytes));
	out[1] = parts | (bits ? VALUE_HAS_BITS : 0);
	return put_varint(out + head_size, bits) - !bits;
}

/* False at the end, or at damage. The value points into the payload. */
bool value_next(struct cursor *payload, struct value *out);

/* `bits`, extended from its size by its sign. */
int64_t value_signed(const struct value *value);

/* The same, but a VALUE_GUESSED that looks like a small negative int is one. */
int64_t value_number(const struct value *value);

/* `bits`, cut to its size. */
uint64_t value_unsigned(const struct value *value);

/* The number in a VALUE_FLOAT. False if its data has no known size. */
bool value_float(const struct value *value, long double *out);

/* The type that shows a spec's format letter. */
enum value_type value_type_of_format(char format);

/* As replay shows it, with control characters escaped. */
void value_format(struct bytes *text, const struct value *value);

/* All that are not hidden, each after "name=" if it has one. Returns how many. */
size_t payload_format(struct bytes *text, const void *payload, size_t size, const char *separator);
