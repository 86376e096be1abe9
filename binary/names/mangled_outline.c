#include "binary/names/mangled_outline.h"

#include <ctype.h>

#include "utils/text.h"

#define DEEPEST_NESTING 200
#define DIGITS "0123456789"

/* Each read_ function follows one rule of the ABI's grammar. */
struct reader {
	const char *at;
	struct bytes out;
	unsigned dropping; /* while it is 0, what is read goes to `out` */
	unsigned depth;
	bool failed;
};

typedef void rule(struct reader *reader);

static rule read_type, read_expression, read_name, read_encoding, read_argument;

static void advance(struct reader *reader, size_t count)
{
	reader->failed |= strnlen(reader->at, count) < count;
	if (reader->failed) {
		reader->at = "";
		return;
	}
	if (!reader->dropping)
		bytes_add(&reader->out, reader->at, count);
	reader->at += count;
}

static bool accept(struct reader *reader, const char *text)
{
	bool is_there = text_starts_with(reader->at, text);

	advance(reader, is_there ? strlen(text) : 0);
	return is_there;
}

static void expect(struct reader *reader, const char *text)
{
	reader->failed |= !accept(reader, text);
}

static bool sees(const struct reader *reader, size_t ahead, const char *letters)
{
	return strnlen(reader->at, ahead + 1) > ahead && strchr(letters, reader->at[ahead]);
}

/* Takes two letters if they are among `pairs`, which has a space after each. */
static bool accept_pair(struct reader *reader, const char *pairs)
{
	for (; *pairs; pairs += 3)
		if (accept(reader, (char[]){ pairs[0], pairs[1], 0 }))
			return true;
	return false;
}

static void read_through(struct reader *reader, const char *end)
{
	advance(reader, strcspn(reader->at, end) + 1);
}

static void read_nested(struct reader *reader, rule *read)
{
	reader->failed |= ++reader->depth > DEEPEST_NESTING;
	if (!reader->failed)
		read(reader);
	reader->depth--;
}

static void read_list(struct reader *reader, rule *read)
{
	while (!reader->failed && !accept(reader, "E"))
		read_nested(reader, read);
}

static void drop(struct reader *reader, rule *read, const char *in_its_place)
{
	text_add(&reader->out, reader->dropping++ ? "" : in_its_place);
	read_nested(reader, read);
	reader->dropping--;
}

static void read_identifier(struct reader *reader)
{
	size_t length = strtoul(reader->at, NULL, 10);

	reader->failed |= !sees(reader, 0, DIGITS);
	advance(reader, strspn(reader->at, DIGITS));
	advance(reader, length);
}

static void read_argument_list(struct reader *reader)
{
	if (accept(reader, "I"))
		read_list(reader, read_argument);
}

static void read_any_arguments(struct reader *reader)
{
	drop(reader, read_argument_list, "");
}

static void read_template_parameter(struct reader *reader)
{
	if (accept(reader, "TL"))
		read_through(reader, "_");
	read_through(reader, "_");
}

static void read_substitution(struct reader *reader)
{
	if (islower((unsigned char)reader->at[1]))
		advance(reader, 2);
	else
		read_through(reader, "_");
}

static void read_literal(struct reader *reader)
{
	if (accept(reader, "L_Z")) {
		read_nested(reader, read_encoding);
	} else {
		expect(reader, "L");
		read_nested(reader, read_type);
	}
	read_through(reader, "E");
}

/* The declaration of a parameter counts as one too, and so does a requires-clause. */
static void read_argument(struct reader *reader)
{
	if (accept(reader, "Ty") || accept(reader, "Tp"))
		return;
	if (accept(reader, "Tk"))
		return read_name(reader);
	if (accept(reader, "J") || accept(reader, "Tt"))
		return read_list(reader, read_argument);
	if (accept(reader, "X"))
		return read_list(reader, read_expression);
	if (accept(reader, "Q") || sees(reader, 0, "L"))
		return read_expression(reader);
	accept(reader, "Tn");
	read_type(reader);
}

static void read_parameters(struct reader *reader)
{
	while (!reader->failed && *reader->at && !sees(reader, 0, "E."))
		read_nested(reader, read_argument);
}

static void read_operator(struct reader *reader)
{
	reader->failed |= !islower((unsigned char)*reader->at);
	if (accept(reader, "cv"))
		drop(reader, read_type, "i");
	else if (accept(reader, "li"))
		read_identifier(reader);
	else
		advance(reader, 2);
}

/* One part of a name, with its tags and its template arguments. */
static void read_part(struct reader *reader)
{
	reader->at += *reader->at == 'F'; /* a friend with a constraint */
	accept(reader, "L");
	if (sees(reader, 0, DIGITS)) {
		read_identifier(reader);
	} else if (sees(reader, 0, "S")) {
		read_substitution(reader);
	} else if (sees(reader, 0, "T")) {
		read_template_parameter(reader);
	} else if (accept_pair(reader, "Dt DT ")) {
		read_list(reader, read_expression);
	} else if (accept(reader, "CI")) {
		advance(reader, 1);
		drop(reader, read_type, "1B");
	} else if (sees(reader, 0, "CD")) {
		advance(reader, 2);
	} else if (accept(reader, "Ul")) {
		drop(reader, read_parameters, "v");
		read_through(reader, "_");
	} else if (accept(reader, "Ut")) {
		read_through(reader, "_");
	} else {
		read_operator(reader);
	}
	while (accept(reader, "B"))
		read_identifier(reader);
	read_any_arguments(reader);
	if (sees(reader, 0, "M") && sees(reader, 1, "U"))
		advance(reader, 1);
}

static void read_local_name(struct reader *reader)
{
	read_nested(reader, read_encoding);
	expect(reader, "E");
	if (sees(reader, 0, "d") && sees(reader, 1, DIGITS "_"))
		read_through(reader, "_");
	if (!accept(reader, "s"))
		read_nested(reader, read_name);
	if (accept(reader, "__"))
		read_through(reader, "_");
	else if (sees(reader, 0, "_") && sees(reader, 1, DIGITS))
		advance(reader, 2);
}

static void read_name(struct reader *reader)
{
	if (accept(reader, "Z"))
		return read_local_name(reader);
	if (accept(reader, "N")) {
		advance(reader, strspn(reader->at, "rVKRO"));
		reader->at += *reader->at == 'H'; /* C++23's explicit object parameter */
		return read_list(reader, read_part);
	}
	accept(reader, "St");
	read_part(reader);
}

static void read_encoding(struct reader *reader)
{
	read_name(reader);
	drop(reader, read_parameters, "v");
}

static void read_function_part(struct reader *reader)
{
	if (sees(reader, 0, "Y") || (sees(reader, 0, "RO") && sees(reader, 1, "E")))
		advance(reader, 1);
	else
		read_type(reader);
}

static void read_bound(struct reader *reader)
{
	if (!sees(reader, 0, DIGITS "_"))
		read_nested(reader, read_expression);
	read_through(reader, "_");
}

/* What stands before another type. False if there is no such thing here. */
static bool read_modifier(struct reader *reader)
{
	if (sees(reader, 0, "rVKPROCG"))
		advance(reader, 1);
	else if (accept(reader, "A") || accept(reader, "Dv"))
		read_bound(reader);
	else if (accept(reader, "M"))
		read_nested(reader, read_type);
	else if (accept(reader, "DO"))
		read_list(reader, read_expression);
	else
		return accept_pair(reader, "Dp Do Dx Ts Tu Te ");
	return !reader->failed;
}

static void read_type(struct reader *reader)
{
	while (read_modifier(reader))
		continue;
	if (accept(reader, "F"))
		read_list(reader, read_function_part);
	else if (accept_pair(reader, "DF DB DU "))
		read_through(reader, "_bx");
	else if (accept_pair(reader, "Dk DK ") || accept(reader, "u"))
		read_name(reader);
	else if (sees(reader, 0, "D") && !sees(reader, 1, "tT"))
		advance(reader, 2);
	else if (islower((unsigned char)*reader->at))
		advance(reader, 1);
	else
		read_name(reader);
}

static void read_base_name(struct reader *reader)
{
	if (accept(reader, "dn"))
		return read_type(reader);
	accept(reader, "on");
	read_part(reader);
}

static void read_scoped_name(struct reader *reader)
{
	if (accept(reader, "N") || sees(reader, 0, DIGITS))
		read_list(reader, read_part);
	else
		read_type(reader);
	read_base_name(reader);
}

static void read_requirement(struct reader *reader)
{
	if (accept(reader, "T"))
		return read_type(reader);
	advance(reader, 1);
	read_expression(reader);
	accept(reader, "N");
	if (accept(reader, "R"))
		read_name(reader);
}

static void read_until_mark(struct reader *reader, rule *read)
{
	while (!reader->failed && !accept(reader, "_"))
		read_nested(reader, read);
}

static void read_new(struct reader *reader)
{
	read_until_mark(reader, read_expression);
	read_type(reader);
	accept_pair(reader, "pi il ");
	read_list(reader, read_expression);
}

/* Reads all of an expression but its plain operands, and returns how many of those follow. */
static int read_operation(struct reader *reader)
{
	if (accept_pair(reader, "cl il ")) {
		read_list(reader, read_expression);
	} else if (accept(reader, "tl")) {
		read_type(reader);
		read_list(reader, read_expression);
	} else if (accept_pair(reader, "cv dc sc cc rc ")) {
		read_type(reader);
		if (!accept(reader, "_"))
			return 1;
		read_list(reader, read_expression);
	} else if (accept_pair(reader, "st at ti ")) {
		read_type(reader);
	} else if (accept_pair(reader, "nw na ")) {
		read_new(reader);
	} else if (accept(reader, "sP")) {
		read_list(reader, read_argument);
	} else if (accept(reader, "u")) {
		read_identifier(reader);
		read_list(reader, read_argument);
	} else if (accept(reader, "rQ")) {
		read_until_mark(reader, read_type);
		read_list(reader, read_requirement);
	} else if (accept(reader, "rq")) {
		read_list(reader, read_requirement);
	} else if (accept_pair(reader, "fl fr ")) {
		advance(reader, 2);
		return 1;
	} else if (accept_pair(reader, "pp mm ")) {
		accept(reader, "_");
		return 1;
	} else if (accept_pair(reader, "ps ng ad de co nt sz az te nx sZ sp tw dl da aw ")) {
		return 1;
	} else if (accept(reader, "qu")) {
		return 3;
	} else if (!accept(reader, "tr")) {
		accept_pair(reader, "fL fR ");
		read_operator(reader);
		return 2;
	}
	return 0;
}

static void read_expression(struct reader *reader)
{
	accept(reader, "gs");
	if (sees(reader, 0, "L"))
		return read_literal(reader);
	if (accept(reader, "sr"))
		return read_scoped_name(reader);
	if (sees(reader, 0, DIGITS "T") || (sees(reader, 0, "od") && sees(reader, 1, "n")))
		return read_base_name(reader);
	if (accept(reader, "fpT"))
		return;
	if (sees(reader, 0, "f") &&
	    (sees(reader, 1, "p") || (sees(reader, 1, "L") && sees(reader, 2, DIGITS))))
		return read_through(reader, "_");
	for (int operands = read_operation(reader); operands--;)
		read_nested(reader, read_expression);
}

char *mangled_outline(const char *name)
{
	struct reader reader = { name, .failed = false };

	expect(&reader, "_Z");
	read_name(&reader);
	text_add(&reader.out, "v");
	if (!reader.failed)
		return text_string(&reader.out);
	vec_free(&reader.out);
	return NULL;
}
