#include "views/export/uftrace/values.h"

#include "trace/uftrace/format.h"
#include "utils/text.h"

/* Whatever uftrace has no format for goes as the text that we would show. */
static char format_of(const struct value *value)
{
	static const char formats[VALUE_TYPE_COUNT] = {
		[VALUE_GUESSED] = 'd', [VALUE_SIGNED] = 'i', [VALUE_UNSIGNED] = 'u',
		[VALUE_DECIMAL] = 'u', [VALUE_HEX] = 'x',    [VALUE_POINTER] = 'x',
		[VALUE_CHAR] = 'c',    [VALUE_FLOAT] = 'f',  [VALUE_STD_STRING] = 'S',
	};

	return formats[value->type] ?: 's';
}

static bool next_shown(struct cursor *values, struct value *value)
{
	while (value_next(values, value)) {
		if (!value->is_hidden)
			return true;
	}
	return false;
}

char *uftrace_specs_for(struct cursor values, bool is_result)
{
	struct bytes specs = {};
	struct value value;

	for (unsigned number = 1; next_shown(&values, &value) && (number == 1 || !is_result);
	     number++) {
		char format = format_of(&value);

		text_add_char(&specs, number == 1 ? '@' : ',');
		if (is_result)
			text_add(&specs, "retval");
		else
			text_printf(&specs, "%sarg%u", format == 'f' ? "fp" : "", number);
		text_printf(&specs, "/%c%s", format, format == 'f' ? "64" : "");
	}
	return specs.count ? text_string(&specs) : NULL;
}

static void pad(struct bytes *out, size_t start, size_t alignment)
{
	vec_resize(out, start + align_up(out->count - start, alignment));
}

static void add_text(struct bytes *out, const struct value *value)
{
	size_t start = out->count + sizeof(uint16_t);

	vec_resize(out, start);
	if (value->type == VALUE_STRING || value->type == VALUE_STD_STRING) {
		bytes_add(out, value->data, value->data_size);
		text_add(out, value->is_cut ? "..." : "");
	} else {
		value_format(out, value);
	}
	if (out->count - start > UFTRACE_STRING_LIMIT) {
		out->count = start + UFTRACE_STRING_LIMIT - strlen("...");
		text_add(out, "...");
	}
	out->items[start - sizeof(uint16_t)] = (uint8_t)(out->count - start);
}

static bool add_value(struct bytes *out, char format, const struct value *value)
{
	uint64_t bits = format == 'd' || format == 'i' ? (uint64_t)value_signed(value)
						       : value_unsigned(value);
	long double real;

	if (format == 's' || format == 'S')
		add_text(out, value);
	else if (format != format_of(value) || (format == 'f' && !value_float(value, &real)))
		return false;
	else if (format == 'f')
		bytes_add(out, &(double){ (double)real }, sizeof(double));
	else
		bytes_add(out, &bits, format == 'c' ? 1 : sizeof(bits));
	return true;
}

bool uftrace_add_values(struct bytes *out, const char *specs, struct cursor values)
{
	size_t start = out->count;
	struct value value;

	for (const char *at = specs; (at = strchr(at, '/')); at++) {
		if (!next_shown(&values, &value) || !add_value(out, at[1], &value)) {
			out->count = start;
			return false;
		}
		pad(out, start, sizeof(uint32_t));
	}
	pad(out, start, sizeof(uint64_t));
	return true;
}

bool uftrace_add_event_values(struct bytes *out, uint32_t event, struct cursor values)
{
	const struct uftrace_counter *counter = uftrace_counter_of(event);
	size_t start = out->count, count = !counter ? 1 : counter->fields[2] ? 3 : 2;
	size_t size = counter ? sizeof(uint64_t) : sizeof(int32_t);
	struct value value;

	if (!counter && event != UFTRACE_WATCH_CPU)
		return false;
	bytes_add(out, &(uint16_t){ (uint16_t)(count * size) }, sizeof(uint16_t));
	for (; count && value_next(&values, &value); count--)
		bytes_add(out, &(int64_t){ value_signed(&value) }, size);
	pad(out, start, sizeof(uint64_t));
	if (count)
		out->count = start;
	return !count;
}
