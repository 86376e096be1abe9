/* type: as much of a type as it takes to find a value and to show it. Zero is an unknown type. */
#pragma once

#include "utils/bytes.h"

enum type_kind {
	TYPE_UNKNOWN, /* also a class that is only declared */
	TYPE_VOID,
	TYPE_INTEGER,
	TYPE_BOOL,
	TYPE_CHAR,
	TYPE_ENUM,
	TYPE_POINTER,
	TYPE_STRING, /* a pointer to characters that end in NUL */
	TYPE_FLOAT,
	TYPE_EXTENDED, /* x87's format */
	TYPE_COMPLEX,
	TYPE_VECTOR,
	TYPE_ARRAY,
	TYPE_STRUCT,
	TYPE_UNION,
	TYPE_OPAQUE, /* whose parts are not shown: a pointer to a method, a Rust enum with data */
};

/* How a struct holds a text. */
enum text_form {
	TEXT_NONE,
	TEXT_SLICE,      /* a pointer and a length */
	TEXT_TERMINATED, /* a pointer alone: libstdc++'s string before C++11 */
	TEXT_LIBCXX, /* a slice if bit 0 is set; else twice the length in a byte, then the text */
};

struct text_layout {
	enum text_form form;
	bool is_std_string;
	uint64_t pointer_offset, length_offset;
};

#define LIBSTDCXX_STRING                                                                           \
	{                                                                                          \
		TEXT_SLICE, true, 0, 8                                                             \
	}

/* A struct of Go's that leads to other values. */
enum go_form {
	GO_PLAIN,
	GO_SLICE,     /* a pointer to `slice_element`, a length and a capacity */
	GO_INTERFACE, /* a pointer to a table whose second word is the type, and the value's */
	GO_EMPTY_INTERFACE, /* a pointer to the type, and the value's */
};

struct member {
	const char *name; /* NULL for an anonymous struct or union */
	const struct type *type;
	uint64_t offset;
	uint8_t bit_offset, bit_size; /* of a bit field, from the lowest bit at `offset` */
	bool is_artificial;
};

struct enumerator {
	const char *name;
	int64_t value;
};

/* How an enum names a value that no enumerator has. */
enum enum_style {
	ENUM_SUM,   /* as uftrace: from the largest down, each that fits is subtracted */
	ENUM_FLAGS, /* each whose bits are all set */
	ENUM_LIST,  /* not at all */
};

struct type {
	enum type_kind kind;
	const char *name; /* of an enum, struct or union, or NULL */
	uint64_t size, alignment;
	char format; /* a letter of argument specs that says how to show an integer, or 0 */
	bool is_signed;
	bool needs_address; /* C++: it may not be copied bit by bit */
	bool is_partial;    /* it has parts that `members` lacks */
	struct text_layout text;
	const struct type *element;   /* of an array, vector or complex number */
	const struct member *members; /* those of base classes too */
	size_t member_count;
	enum go_form go_form;
	const struct type *slice_element; /* NULL if elements are not shown */
	const struct enumerator *enumerators;
	size_t enumerator_count;
	enum enum_style enum_style;
};

static inline bool type_is_scalar(const struct type *type)
{
	return type->kind >= TYPE_INTEGER && type->kind <= TYPE_EXTENDED;
}

static inline bool type_is_float(const struct type *type)
{
	return type->kind == TYPE_FLOAT || type->kind == TYPE_EXTENDED;
}

/* Appends the name of an enum's value, such as B|A+0x10. False if there is none. */
bool type_name_value(const struct type *type, int64_t value, struct bytes *text);
