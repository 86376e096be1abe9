#include "utils/text.h"

void text_printf(struct bytes *text, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	auto_free char *formatted = xvasprintf(format, args);

	va_end(args);
	text_add(text, formatted);
}

static void add_right_aligned(struct bytes *text, const char *string, size_t length, size_t width)
{
	if (width > length)
		text_repeat(text, ' ', width - length);
	bytes_add(text, string, length);
}

static inline void add_number(struct bytes *text, uint64_t number, unsigned base, size_t width)
{
	char digits[20];
	size_t start = sizeof(digits);

	do {
		digits[--start] = "0123456789abcdef"[number % base];
		number /= base;
	} while (number);
	add_right_aligned(text, digits + start, sizeof(digits) - start, width);
}

void text_add_decimal(struct bytes *text, uint64_t number, size_t width)
{
	add_number(text, number, 10, width);
}

void text_add_hex(struct bytes *text, uint64_t number, size_t width)
{
	add_number(text, number, 16, width);
}

void text_add_padded(struct bytes *text, const char *string, size_t width)
{
	add_right_aligned(text, string, strlen(string), width);
}

/* The length of the character at `at`, or 0 for a control character or broken UTF-8. */
static size_t printable_length(const uint8_t *at, size_t left)
{
	static const uint32_t smallest[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };

	if (at[0] < 0x80)
		return at[0] >= ' ' && at[0] != 0x7f;
	if (at[0] < 0xc0 || at[0] >= 0xf8)
		return 0;

	size_t length = 2 + (size_t)(at[0] >= 0xe0) + (size_t)(at[0] >= 0xf0);
	uint32_t code = at[0] & (0x7fU >> length);

	if (length > left)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (at[i] & 0x3f);
	}
	if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
		return 0;
	return length;
}

/* How many bytes from ' ' to '~' come first. */
static size_t plain_length(const uint8_t *bytes, size_t size)
{
	const uint64_t each = 0x0101010101010101;
	size_t length = 0;

	/* Eight at once: the top bit is set below ' ' by the difference, above '~' by the sum. */
	for (uint64_t word; size - length >= sizeof(word); length += sizeof(word)) {
		memcpy(&word, bytes + length, sizeof(word));
		if (((word - ' ' * each) | (word + each)) & 0x80 * each)
			break;
	}
	while (length < size && bytes[length] >= ' ' && bytes[length] <= '~')
		length++;
	return length;
}

void text_add_escaped_bytes(struct bytes *text, const void *data, size_t size)
{
	static const char *const short_forms[' '] = {
		['\0'] = "\\0", ['\b'] = "\\b", ['\t'] = "\\t", ['\n'] = "\\n", ['\r'] = "\\r",
	};
	const uint8_t *bytes = data;

	for (size_t i = 0; i < size;) {
		size_t length =
			plain_length(bytes + i, size - i) ?: printable_length(bytes + i, size - i);

		if (length)
			bytes_add(text, bytes + i, length);
		else if (bytes[i] < ' ' && short_forms[bytes[i]])
			text_add(text, short_forms[bytes[i]]);
		else
			text_printf(text, "\\x%02x", bytes[i]);
		i += MAX(length, 1);
	}
}

void text_add_escaped(struct bytes *text, const char *string)
{
	text_add_escaped_bytes(text, string, strlen(string));
}

char *text_escaped(const char *string)
{
	struct bytes text = {};

	text_add_escaped(&text, string);
	return text_string(&text);
}

void text_add_json(struct bytes *text, const char *string)
{
	const uint8_t *bytes = (const uint8_t *)string;
	size_t size = strlen(string);

	text_add_char(text, '"');
	for (size_t i = 0; i < size;) {
		size_t length = printable_length(bytes + i, size - i);

		if (bytes[i] == '"' || bytes[i] == '\\')
			text_add_char(text, '\\');
		if (length)
			bytes_add(text, bytes + i, length);
		else
			text_printf(text, "\\u%04x", bytes[i]);
		i += MAX(length, 1);
	}
	text_add_char(text, '"');
}

void text_add_html(struct bytes *text, const void *data, size_t size)
{
	const char *letters = data;

	for (size_t i = 0; i < size; i++) {
		if (letters[i] == '&')
			text_add(text, "&amp;");
		else if (letters[i] == '<')
			text_add(text, "&lt;");
		else if (letters[i] == '>')
			text_add(text, "&gt;");
		else
			text_add_char(text, letters[i]);
	}
}

bool text_has_word(const char *words, const char *word)
{
	size_t length = strlen(word);

	if (!length || strchr(word, ' '))
		return false;
	for (const char *at = words; (at = strstr(at, word)); at++)
		if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	return false;
}

void text_cut(struct bytes *text, size_t most)
{
	if (text->count <= most)
		return;
	while (most && (text->items[most] & 0xc0) == 0x80)
		most--;
	text->count = most;
	text_add(text, "...");
}
