#include "views/text/address_text.h"

#include <inttypes.h>

#include "utils/text.h"

static char *shown_name(enum demangle_style style, const char *symbol)
{
	return demangle(symbol, style) ?: xstrdup(symbol);
}

static char *function_name(enum demangle_style style, const struct named_code *code)
{
	if (*code->symbol)
		return shown_name(style, code->symbol);
	return xasprintf("%s+0x%" PRIx64, path_base(code->module), code->start);
}

static void add_place(struct bytes *text, const struct source_frame *frame)
{
	if (!frame->path)
		return;
	text_add_char(text, ' ');
	text_add_escaped(text, frame->path);
	text_add_char(text, ':');
	text_add_decimal(text, frame->line, 0);
}

static void add_address(struct bytes *text, const char *before, uint64_t address)
{
	text_add(text, before);
	text_add(text, "0x");
	text_add_hex(text, address, 0);
}

void address_text(struct bytes *text, const struct address_facts *facts, enum demangle_style style)
{
	uint64_t start = facts->code.start + facts->code.bias;
	size_t line_start = text->count;

	add_address(text, "", facts->address);
	text_add(text, ": ");

	size_t indent = text->count - line_start;

	if (facts->code.symbol) {
		auto_free char *name = function_name(style, &facts->code);

		text_add_escaped(text, name);
		add_address(text, " @ ", start);
		add_address(text, "+", facts->address - start);
	} else {
		text_add_char(text, '?');
	}
	if (facts->frame_count)
		add_place(text, &facts->frames[facts->frame_count - 1]);
	for (size_t i = MAX(facts->frame_count, 1) - 1; i-- > 0;) {
		auto_free char *name = shown_name(style, facts->frames[i].name ?: "?");

		text_add_char(text, '\n');
		text_repeat(text, ' ', indent);
		text_add_escaped(text, name);
		add_place(text, &facts->frames[i]);
		text_add(text, " [inlined]");
	}
}

static void add_json_place(struct bytes *text, const struct source_frame *frame)
{
	if (!frame->path)
		return;
	text_add(text, ",\"file\":");
	text_add_json(text, frame->path);
	text_printf(text, ",\"line\":%u", frame->line);
}

void address_json(struct bytes *text, const struct address_facts *facts, enum demangle_style style)
{
	uint64_t start = facts->code.start + facts->code.bias;

	/* Addresses are strings, because many readers keep only 53 bits of a number. */
	text_printf(text, "{\"address\":\"0x%" PRIx64 "\",\"name\":", facts->address);
	if (facts->code.symbol) {
		auto_free char *name = function_name(style, &facts->code);

		text_add_json(text, name);
		text_printf(text, ",\"start\":\"0x%" PRIx64 "\",\"offset\":%" PRIu64, start,
			    facts->address - start);
	} else {
		text_add(text, "null");
	}
	if (facts->code.module) {
		text_add(text, ",\"module\":");
		text_add_json(text, facts->code.module);
	}
	if (facts->frame_count)
		add_json_place(text, &facts->frames[facts->frame_count - 1]);
	text_add(text, ",\"inlined\":[");
	for (size_t i = MAX(facts->frame_count, 1) - 1; i-- > 0;) {
		auto_free char *name = shown_name(style, facts->frames[i].name ?: "?");

		text_add(text, i + 2 < facts->frame_count ? ",{\"name\":" : "{\"name\":");
		text_add_json(text, name);
		add_json_place(text, &facts->frames[i]);
		text_add_char(text, '}');
	}
	text_add(text, "]}");
}
