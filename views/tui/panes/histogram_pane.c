#include "views/tui/figures.h"
#include "views/tui/panes.h"

#define LABEL_WIDTH 7
#define WIDEST_BAR 9

/* Octaves `first` up to `end`, each `width` columns wide. */
struct bars {
	uint64_t counts[DISTRIBUTION_OCTAVES], most;
	int first, end, width;
};

static struct bars plan_bars(const struct distribution *distribution, int columns)
{
	struct bars bars = {};

	distribution_count_octaves(distribution, bars.counts);
	for (int octave = 0; octave < DISTRIBUTION_OCTAVES; octave++) {
		if (!bars.counts[octave])
			continue;
		bars.first = bars.most ? bars.first : octave;
		bars.end = octave + 1;
		bars.most = MAX(bars.most, bars.counts[octave]);
	}
	bars.width =
		MAX(MIN((columns - LABEL_WIDTH) / MAX(bars.end - bars.first, 1), WIDEST_BAR), 1);
	return bars;
}

/* One slow call among millions must show, so no bar is rounded down to nothing. */
static void draw_bars(const struct bars *bars, int marked, struct area area)
{
	for (int row = 0; row < area.height; row++) {
		struct pen pen = pen_at(area, row);

		for (int octave = bars->first; octave < bars->end; octave++) {
			double share = share_of(bars->counts[octave], bars->most);
			int eighths = MAX((int)(share * area.height * 8), bars->counts[octave] > 0);

			for (int i = 0; i < MAX(bars->width - 1, 1); i++)
				pen_column(&pen, octave == marked ? STYLE_RED : STYLE_GREEN,
					   eighths - 8 * (area.height - 1 - row));
			pen.x += bars->width > 1;
		}
	}
}

static void draw_scale(const struct bars *bars, struct pen counts, struct pen times)
{
	int stride = (LABEL_WIDTH + bars->width - 1) / bars->width;

	for (int octave = bars->first; octave <= MIN(bars->end, 63); octave++) {
		struct figure count = short_count_figure(bars->counts[octave]);

		counts.x = times.x = times.left + (octave - bars->first) * bars->width;
		if (bars->counts[octave] && (int)strlen(count.text) < bars->width)
			pen_text(&counts, STYLE_PLAIN, count.text);
		if ((octave - bars->first) % stride == 0)
			pen_printf(&times, STYLE_FAINT, "%s%s", glyph(GLYPH_EDGE),
				   short_duration_figure((1ULL << (unsigned)octave % 64) / 2).text);
	}
}

static void draw_summary(const struct report_row *row, struct pen pen)
{
	static const struct {
		const char *name;
		enum report_field field;
	} parts[] = { { "p50", REPORT_P50 },
		      { "p90", REPORT_P90 },
		      { "p99", REPORT_P99 },
		      { "max", REPORT_TOTAL_MAX } };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		pen_printf(&pen, STYLE_FAINT, "%s%s ", i ? "  " : "", parts[i].name);
		pen_text(&pen, STYLE_PLAIN,
			 duration_figure(report_row_value(row, parts[i].field)).text);
	}
}

void histogram_pane_draw(struct scene *scene, struct area area)
{
	const struct focus *focus = &scene->focus;
	bool is_ready = model_has(&scene->model, PART_STATISTICS);
	const struct report_row *row = is_ready && focus->function != NO_FUNCTION
					       ? model_row_of(&scene->model, focus->function)
					       : NULL;

	if (!row || !row->statistics->spans) {
		struct pen pen = pen_at(draw_pane_title(area, "Latency"), 0);
		const char *reason =
			row ? "no call of this function was timed" : "select a function";

		pen_text(&pen, STYLE_FAINT, is_ready ? reason : "");
		return;
	}

	auto_free char *title =
		xasprintf("Latency of %s%s %s%s", function_safe_title(row->function),
			  function_mark(row->function), glyph(GLYPH_TIMES),
			  count_figure(row->statistics->spans).text);
	struct area inside = draw_pane_title(area, title);
	struct bars bars = plan_bars(&row->statistics->details->totals, inside.width);
	bool has_call = focus->task != NO_TASK && !focus->is_run && focus->duration;

	draw_summary(row, pen_at(inside, 0));
	draw_bars(&bars, has_call ? 64 - __builtin_clzll(focus->duration) : -1,
		  (struct area){ inside.x, inside.y + 1, inside.width, inside.height - 3 });
	draw_scale(&bars, pen_at(inside, inside.height - 2), pen_at(inside, inside.height - 1));
}
