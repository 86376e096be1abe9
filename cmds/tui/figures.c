#include "cmds/tui/figures.h"

#include "cmds/output.h"
#include "utils/map.h"

#define BAR_WIDTH 8
#define LARGE_SHARE 0.5
#define FAIR_SHARE 0.1

struct figure duration_figure(uint64_t ns)
{
	struct figure figure = { "0.000 us" };
	struct output plain = {};

	if (!ns)
		return figure;
	output_duration(&plain, ns);

	const char *text = text_string(&plain.text);

	snprintf(figure.text, sizeof(figure.text), "%s", text + strspn(text, " "));
	vec_free(&plain.text);
	return figure;
}

struct figure count_figure(uint64_t count)
{
	struct figure figure = {};
	char digits[21];
	int length = snprintf(digits, sizeof(digits), "%llu", (unsigned long long)count);
	char *out = figure.text;

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return figure;
}

double share_of(uint64_t part, uint64_t whole)
{
	return whole ? (double)part / (double)whole : 0;
}

void draw_share(struct pen *pen, double share)
{
	enum style style = share >= LARGE_SHARE ? STYLE_RED : STYLE_YELLOW;

	pen_printf(pen, share < FAIR_SHARE ? STYLE_FAINT : STYLE_PLAIN, "%3.0f%% ", 100 * share);
	pen_bar(pen, share < FAIR_SHARE ? STYLE_GREEN : style, share, BAR_WIDTH);
	pen->x++;
}

void draw_box(struct pen pen, const struct box *box)
{
	uint64_t shade =
		hash_bytes(box->label, strlen(box->label)) % (STYLE_COUNT - STYLE_FIRST_BOX);
	enum style style = box->is_match ? STYLE_MATCH : (enum style)(STYLE_FIRST_BOX + shade);
	const char *filling = terminal_has_color() ? " " : glyph(GLYPH_RULE);

	pen.right = MIN(pen.right, pen.x + box->width);
	pen.is_chosen = box->is_chosen;
	pen_fill(&pen, style, glyph(GLYPH_EDGE), pen.x + 1);
	if (box->width > 2)
		pen_text(&pen, style, box->label);
	pen_fill(&pen, style, box->holds_many ? glyph(GLYPH_MANY) : filling, pen.right);
}
