/* Argument specs and conditions: the words of trace/filter/spec.h that name a function's values. */
#include "trace/filter/spec_scanner.h"

#define LAST_STACK_WORD 4096
#define LARGEST_STRUCT 65535

bool scan_sees_arg_spec(const struct scanner *scanner)
{
	struct scanner ahead = *scanner;

	if (scan_accept(&ahead, "arg") || scan_accept(&ahead, "fparg"))
		return !isalpha((unsigned char)*ahead.at) && *ahead.at != '_';
	return scan_accept(&ahead, "retval");
}

static struct error *scan_bits(struct scanner *scanner, bool is_float, unsigned *size)
{
	const char *start = scanner->at;
	char *end;
	unsigned long bits = strtoul(start, &end, 10);
	bool fits = bits == 32 || bits == 64 || (is_float ? bits == 80 : bits == 8 || bits == 16);

	if (!fits)
		return scan_error(scanner, "expected a size of %s bits",
				  is_float ? "32, 64 or 80" : "8, 16, 32 or 64");
	scanner->at = end;
	*size = (unsigned)bits / 8;
	return NULL;
}

/* A comma between a template's brackets is part of the name, unless another spec follows it. */
static char *scan_type_name(struct scanner *scanner)
{
	const char *start = scanner->at;
	int brackets = 0;

	for (; !strchr("%;", *scanner->at); scanner->at++) {
		struct scanner next = { scanner->text, scanner->at + 1 };

		brackets += (*scanner->at == '<') - (*scanner->at == '>');
		if (*scanner->at == ',' && (brackets <= 0 || scan_sees_arg_spec(&next)))
			break;
	}
	return xstrndup(start, (size_t)(scanner->at - start));
}

static struct error *scan_format(struct scanner *scanner, struct arg_spec *spec)
{
	struct error *err = NULL;
	uint64_t bytes = 0;

	spec->format_given = true;
	if (*scanner->at && strchr("diuxocfsSpet", *scanner->at))
		spec->format = *scanner->at++;
	else if (!scan_sees_digit(scanner))
		return scan_error(scanner, "expected a format, one of: d i u x o c f s S p e t");
	if (spec->format == 'c')
		spec->size = 1;
	if (spec->format == 't') {
		err = scan_number(scanner, "a size in bytes", 0, LARGEST_STRUCT, &bytes);
		spec->size = (unsigned)bytes;
	} else if (scan_sees_digit(scanner)) {
		err = scan_bits(scanner, spec->format == 'f', &spec->size);
	}
	if (err)
		return err;
	if (strchr("et", spec->format) && scan_accept(scanner, ":"))
		spec->type_name = scan_type_name(scanner);
	if (spec->format == 'e' && !(spec->type_name && *spec->type_name))
		return scan_error(scanner, "expected the name of an enum, as in e:NAME");
	return NULL;
}

/* Of either CPU, because a recording may come from the other. */
static bool is_register(const char *name)
{
	static const char *const named[] = { "rdi", "rsi", "rdx", "rcx", "r8", "r9", "rax", "x8" };
	static const char *const numbered[] = { "xmm", "x", "w", "d", "s", "q", "v" };

	for (size_t i = 0; i < ARRAY_SIZE(named); i++) {
		if (strcmp(name, named[i]) == 0)
			return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(numbered); i++) {
		if (!text_starts_with(name, numbered[i]))
			continue;

		const char *number = name + strlen(numbered[i]);

		if (number[0] >= '0' && number[0] <= '7' && !number[1])
			return true;
	}
	return false;
}

static struct error *scan_register(struct scanner *scanner, struct arg_spec *spec)
{
	size_t length = strcspn(scanner->at, "+,;");

	if (spec->register_count == ARG_MAX_REGISTERS)
		return scan_error(scanner, "a value fills %d registers at most", ARG_MAX_REGISTERS);

	char *name = spec->registers[spec->register_count++];

	for (size_t i = 0; i < MIN(length, sizeof(spec->registers[0]) - 1); i++)
		name[i] = (char)tolower((unsigned char)scanner->at[i]);
	if (!is_register(name))
		return scan_error(scanner, "expected stack+N, or a register that holds arguments");
	scanner->at += length;
	return NULL;
}

static struct error *scan_place(struct scanner *scanner, struct arg_spec *spec)
{
	struct error *err;
	uint64_t word = 0;

	if (scan_accept(scanner, "stack")) {
		scan_accept(scanner, "+");
		err = scan_number(scanner, "a word of the stack", 1, LAST_STACK_WORD, &word);
		spec->stack_word = (unsigned)word;
		return err;
	}
	do
		err = scan_register(scanner, spec);
	while (!err && scan_accept(scanner, "+"));
	return err;
}

struct error *scan_arg_spec(struct scanner *scanner, struct arg_spec *out)
{
	struct error *err = NULL;
	uint64_t number = 0;

	*out = (struct arg_spec){ .source = ARG_RETURN, .format = 'd', .size = 8 };
	if (scan_accept(scanner, "arg")) {
		out->source = ARG_INTEGER;
	} else if (scan_accept(scanner, "fparg")) {
		out->source = ARG_FLOAT;
		out->format = 'f';
	}
	if (out->source != ARG_RETURN || !scan_accept(scanner, "retval"))
		err = scan_number(scanner, "an argument's number", 1, LAST_ARGUMENT, &number);
	out->number = (unsigned)number;
	if (!err && scan_accept(scanner, "/"))
		err = scan_format(scanner, out);
	if (!err && scan_accept(scanner, "%"))
		err = scan_place(scanner, out);
	if (err)
		free(take_pointer(out->type_name));
	return err;
}

static struct error *scan_condition_format(struct scanner *scanner, struct condition *out)
{
	unsigned size = 0;
	struct error *err = NULL;

	if (*scanner->at && strchr("diux", *scanner->at))
		out->is_unsigned = strchr("ux", *scanner->at++);
	else if (!scan_sees_digit(scanner))
		return scan_error(scanner, "expected a format, one of: d i u x");
	if (scan_sees_digit(scanner))
		err = scan_bits(scanner, false, &size);
	out->size = (uint8_t)size;
	return err;
}

static struct error *scan_comparison(struct scanner *scanner, struct condition *out)
{
	static const char *const signs[] = {
		[COMPARE_EQUAL] = "==",    [COMPARE_UNEQUAL] = "!=", [COMPARE_AT_MOST] = "<=",
		[COMPARE_AT_LEAST] = ">=", [COMPARE_LESS] = "<",     [COMPARE_GREATER] = ">",
		[COMPARE_BITS] = "&",
	};

	scan_skip_spaces(scanner);
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		if (scan_accept(scanner, signs[i])) {
			out->comparison = (enum comparison)i;
			scan_skip_spaces(scanner);
			return NULL;
		}
	}
	return scan_error(scanner, "expected a comparison, one of: == != < <= > >= &");
}

struct error *scan_condition(struct scanner *scanner, struct condition *out)
{
	uint64_t number = 0;

	*out = (struct condition){};
	scan_skip_spaces(scanner);
	if (!scan_accept(scanner, "arg"))
		return scan_error(scanner, "expected a condition such as arg1==0");

	struct error *err =
		scan_number(scanner, "an argument's number", 1, LAST_CONDITION_ARGUMENT, &number);

	out->argument = (uint8_t)number;
	if (!err && scan_accept(scanner, "/"))
		err = scan_condition_format(scanner, out);
	err = err ?: scan_comparison(scanner, out);
	if (err)
		return err;

	bool is_negative = scan_accept(scanner, "-");

	err = scan_number(scanner, "a number", 0, is_negative ? 1ULL << 63 : UINT64_MAX, &number);
	out->operand = is_negative ? -number : number;
	return err;
}
