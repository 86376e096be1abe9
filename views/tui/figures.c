#include "views/tui/figures.h"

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

static struct figure short_figure(uint64_t number, const char *const *units)
{
	struct figure figure;
	double value = (double)number;

	for (; value >= 999.5 && units[1]; units++)
		value /= 1000;
	snprintf(figure.text, sizeof(figure.text), "%.*f%s", value < 9.95 && number >= 1000, value,
		 *units);
	return figure;
}

static const char *const time_units[] = { "ns", "us", "ms", "s", NULL };

struct figure short_duration_figure(uint64_t ns)
{
	return short_figure(ns, time_units);
}

struct figure short_count_figure(uint64_t count)
{
	return short_figure(count, (const char *const[]){ "", "k", "M", "G", "T", NULL });
}

uint64_t round_step(uint64_t least)
{
	uint64_t power = 1;

	while (power < (least + 4) / 5)
		power *= 10;
	return power * (least <= power ? 1 : least <= 2 * power ? 2 : 5);
}

struct figure moment_figure(uint64_t ns, uint64_t step, uint64_t end)
{
	const char *const *unit = time_units;
	struct figure figure;
	uint64_t scale = 1;
	int digits = 0;

	for (; end / scale > 1000 && unit[1]; unit++)
		scale *= 1000;
	for (uint64_t place = scale; place > step; place /= 10)
		digits++;
	snprintf(figure.text, sizeof(figure.text), "%.*Lf %s", digits, (long double)ns / scale,
		 *unit);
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

int column_width(const struct column *column)
{
	return (int)column->width + 1;
}

void draw_column_heading(struct pen *pen, const struct column *column, bool is_sort_key)
{
	pen_printf(pen, STYLE_HEADING, "%*s%s", (int)column->width, column->heading,
		   is_sort_key ? glyph(GLYPH_POINTER) : " ");
}

void draw_cell(struct pen *pen, const struct column *column, struct cell cell)
{
	struct output plain = {};

	cell_print(&plain, column, cell);
	pen_printf(pen, STYLE_PLAIN, "%s ", text_string(&plain.text));
	vec_free(&plain.text);
}

struct area draw_pane_title(struct area area, const char *title)
{
	struct pen pen = pen_at(area, 0);

	pen_fill(&pen, STYLE_FAINT, glyph(GLYPH_RULE), pen.x + 2);
	pen_printf(&pen, STYLE_HEADING, " %s ", title);
	pen_fill(&pen, STYLE_FAINT, glyph(GLYPH_RULE), pen.right);
	return (struct area){ area.x, area.y + 1, area.width, area.height - 1 };
}

void draw_box(struct pen pen, const struct box *box)
{
	uint64_t shade =
		hash_bytes(box->label, strlen(box->label)) % (STYLE_COUNT - STYLE_FIRST_BOX);
	enum style own =
		box->is_waiting ? STYLE_WAITING_BOX : (enum style)(STYLE_FIRST_BOX + shade);
	enum style style = box->is_match ? STYLE_MATCH : own;
	const char *filling =
		terminal_has_color() ? " " : glyph(box->is_waiting ? GLYPH_WAITING : GLYPH_RULE);

	pen.right = MIN(pen.right, pen.x + box->width);
	pen.is_chosen = box->is_chosen;
	pen_fill(&pen, style, glyph(GLYPH_EDGE), pen.x + 1);
	if (box->width > 2)
		pen_text(&pen, style, box->label);
	pen_fill(&pen, style, box->holds_many ? glyph(GLYPH_MANY) : filling, pen.right);
}
