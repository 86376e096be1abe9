#include "views/text/report/report_diff.h"

#include <inttypes.h>
#include <math.h>

#include "views/text/report/report_growth.h"

#define COMPACT_WIDTH 11
#define LARGEST_PERCENT 999.99

/* A function's rows; either may be NULL. */
struct pair {
	const struct report_row *rows[2];
	const char *name;
};

struct diff {
	struct output *output;
	const struct report_layout *layout;
	const struct diff_policy *policy;
	VEC(struct pair) pairs;
};

#define for_each_field(field, diff)                                                                \
	for (enum report_field field = 0; (field) < REPORT_CPU_COUNT; (field)++)                   \
		if ((diff)->layout->fields & FIELD_BIT(field))

static uint64_t value_of(const struct pair *pair, int side, enum report_field field)
{
	return pair->rows[side] ? report_row_value(pair->rows[side], field) : 0;
}

/* A side that only counted a function has no time for it, which is not a time of 0. */
static bool side_lacks(const struct pair *pair, int side, enum report_field field)
{
	return pair->rows[side] && report_row_lacks(pair->rows[side], field);
}

static bool has_difference(const struct pair *pair, enum report_field field)
{
	return !side_lacks(pair, 0, field) && !side_lacks(pair, 1, field);
}

static int64_t difference(const struct pair *pair, enum report_field field)
{
	if (!has_difference(pair, field))
		return 0;
	return (int64_t)(value_of(pair, 1, field) - value_of(pair, 0, field));
}

static double percent_change(const struct pair *pair, enum report_field field)
{
	uint64_t base = value_of(pair, 0, field);

	return base ? 100 * (double)difference(pair, field) / (double)base : 0;
}

static bool shows_percent(const struct diff *diff, enum report_field field)
{
	return diff->policy->in_percent && report_columns[field].kind == CELL_DURATION;
}

static int compare_identities(const void *one, const void *other)
{
	return pairing_compare_within(((const struct report_row *)one)->function,
				      ((const struct report_row *)other)->function);
}

static void make_pairs(struct diff *diff, struct report_side sides[2])
{
	const struct report_rows *base = &sides[0].rows, *other = &sides[1].rows;

	vec_sort(&sides[0].rows, compare_identities);
	vec_sort(&sides[1].rows, compare_identities);
	for (size_t i = 0, j = 0; i < base->count || j < other->count;) {
		int order = (i == base->count) - (j == other->count);
		struct pair pair = {};

		if (!order)
			order = pairing_compare_across(base->items[i].function,
						       other->items[j].function);
		pair.rows[0] = order <= 0 ? &base->items[i++] : NULL;
		pair.rows[1] = order >= 0 ? &other->items[j++] : NULL;

		const struct function *function = pair.rows[order > 0]->function;
		bool is_titled_by_other = !order && !function_has_own_title(function);

		pair.name = function_title(is_titled_by_other ? pair.rows[1]->function : function);
		vec_push(&diff->pairs, pair);
	}
}

static double sort_value(const struct diff *diff, const struct pair *pair, enum report_field field)
{
	if (diff->policy->sort_column != DIFF_DIFFERENCE)
		return (double)value_of(pair, diff->policy->sort_column == DIFF_OTHER, field);

	double change = shows_percent(diff, field) ? percent_change(pair, field)
						   : (double)difference(pair, field);

	return diff->policy->is_signed ? change : fabs(change);
}

static int compare_pairs(const void *left, const void *right, void *context)
{
	const struct diff *diff = context;
	const struct pair *one = left, *other = right;

	vec_for_each(key, &diff->layout->keys) {
		if (*key == REPORT_NAME)
			break;

		double first = sort_value(diff, one, *key), second = sort_value(diff, other, *key);

		if (first != second)
			return COMPARE(second, first);
	}
	return strcmp(one->name, other->name);
}

static enum color color_of_change(double change, double notable, double large)
{
	if (fabs(change) < notable)
		return COLOR_NONE;
	if (fabs(change) < large)
		return change > 0 ? COLOR_MAGENTA : COLOR_CYAN;
	return change > 0 ? COLOR_RED : COLOR_BLUE;
}

static void print_percent(struct output *output, const struct pair *pair, enum report_field field)
{
	double percent = MIN(percent_change(pair, field), LARGEST_PERCENT);
	enum color color = color_of_change(percent, 3, 30);

	if (!value_of(pair, 0, field) || !value_of(pair, 1, field)) {
		text_add(&output->text, "    N/A ");
		return;
	}
	output_begin_color(output, color);
	text_printf(&output->text, "%+7.2f", percent);
	output_end_color(output, color);
	text_add_char(&output->text, '%');
}

static void print_time_change(struct output *output, int64_t change)
{
	if (!change)
		text_add_padded(&output->text, "0 us", COMPACT_WIDTH);
	else
		output_signed_duration(output, change > 0 ? '+' : '-',
				       change > 0 ? (uint64_t)change : -(uint64_t)change,
				       color_of_change((double)change, 5000, 100000));
}

static void print_change(const struct diff *diff, const struct pair *pair, enum report_field field)
{
	struct output *output = diff->output;
	int64_t change = difference(pair, field);

	if (shows_percent(diff, field)) {
		text_add(&output->text, diff->policy->is_full ? "" : "   ");
		print_percent(output, pair, field);
	} else if (!has_difference(pair, field)) {
		text_repeat(&output->text, ' ', COMPACT_WIDTH);
	} else if (report_columns[field].kind == CELL_DURATION) {
		print_time_change(output, change);
	} else {
		enum color color = color_of_change((double)change, 1, 1);

		output_begin_color(output, color);
		text_printf(&output->text, "%+*" PRId64, diff->policy->is_full ? 10 : COMPACT_WIDTH,
			    change);
		output_end_color(output, color);
	}
}

static void print_side(struct output *output, enum report_field field, uint64_t value)
{
	bool is_time = report_columns[field].kind == CELL_DURATION;

	if (is_time && !value)
		text_add_padded(&output->text, "-", DURATION_WIDTH);
	else
		cell_print(output, &report_columns[field], (struct cell){ .number = value });
	text_add(&output->text, is_time ? "  " : " ");
}

static size_t width_of(const struct diff *diff, enum report_field field)
{
	if (!diff->policy->is_full)
		return COMPACT_WIDTH;
	return report_columns[field].kind == CELL_DURATION && !diff->policy->in_percent ? 35 : 32;
}

static void print_header(const struct diff *diff, const struct report_side sides[2])
{
	struct bytes *text = &diff->output->text;

	text_printf(text, "#\n# %s diff\n", sides[0].recording->tracer);
	for (int side = 0; side < 2; side++) {
		text_printf(text, "#  [%d] %s: ", side, side ? "diff" : "base");
		output_foreign(diff->output, sides[side].recording->directory);
		text_add(text, "\t(from ");
		output_foreign(diff->output,
			       catalog_fact(&sides[side].recording->catalog, "cmdline") ?: "");
		text_add(text, ")\n");
	}
	text_add(text, "#\n");
	if (!diff->layout->fields)
		return;
	for_each_field(field, diff) {
		auto_free char *heading = xasprintf("%s%s", report_columns[field].heading,
						    diff->policy->is_full ? " (diff)" : "");

		text_add_padded(text, heading, 3 + width_of(diff, field));
	}
	text_add(text, "   Function\n");
	for_each_field(field, diff) {
		text_add(text, "   ");
		text_repeat(text, '=', width_of(diff, field));
	}
	text_add(text, "   ====================\n");
}

static enum mark mark_of(const struct pair *pair)
{
	return MAX(pair->rows[0] ? pair->rows[0]->function->mark : MARK_NONE,
		   pair->rows[1] ? pair->rows[1]->function->mark : MARK_NONE);
}

static void print_text(const struct diff *diff)
{
	struct output *output = diff->output;

	vec_for_each(pair, &diff->pairs) {
		for_each_field(field, diff) {
			text_add(&output->text, "   ");
			for (int side = 0; diff->policy->is_full && side < 2; side++)
				print_side(output, field, value_of(pair, side, field));
			print_change(diff, pair, field);
		}
		text_add(&output->text, "   ");
		output_foreign(output, pair->name);
		text_add(&output->text, mark_suffix(mark_of(pair)));
		output_end_line(output);
	}
}

static void add_bare_side(struct bytes *text, const struct pair *pair, int side,
			  enum report_field field, const char *blank)
{
	if (side_lacks(pair, side, field))
		text_add(text, blank);
	else
		text_add_decimal(text, value_of(pair, side, field), 0);
}

static void add_bare_change(const struct diff *diff, const struct pair *pair,
			    enum report_field field)
{
	if (!has_difference(pair, field))
		return;
	if (!shows_percent(diff, field))
		text_printf(&diff->output->text, "%" PRId64, difference(pair, field));
	else if (value_of(pair, 0, field) && value_of(pair, 1, field))
		text_printf(&diff->output->text, "%.2f", percent_change(pair, field));
}

static void print_csv(const struct diff *diff)
{
	struct bytes *text = &diff->output->text;

	text_add_char(text, '#');
	for_each_field(field, diff) {
		const char *heading = report_columns[field].heading;

		if (diff->policy->is_full)
			text_printf(text, "%s (base),%s (other),%s (diff),", heading, heading,
				    heading);
		else
			text_printf(text, "%s,", heading);
	}
	text_add(text, "Function\n");
	vec_for_each(pair, &diff->pairs) {
		for_each_field(field, diff) {
			for (int side = 0; diff->policy->is_full && side < 2; side++) {
				add_bare_side(text, pair, side, field, "");
				text_add_char(text, ',');
			}
			add_bare_change(diff, pair, field);
			text_add_char(text, ',');
		}

		auto_free char *name = xasprintf("%s%s", pair->name, mark_suffix(mark_of(pair)));

		csv_add_text(text, name);
		output_end_line(diff->output);
	}
}

static void print_json(const struct diff *diff, const struct growths *growths)
{
	struct bytes *text = &diff->output->text;

	text_add(text, "{\"functions\": [");
	vec_for_each(pair, &diff->pairs) {
		text_add(text, pair == diff->pairs.items ? "\n  {\"name\": " : ",\n  {\"name\": ");
		text_add_json(text, pair->name);
		for_each_field(field, diff) {
			for (int side = 0; side < 2; side++) {
				text_add(text, ", ");
				column_add_json_key(text, &report_columns[field],
						    side ? "other_" : "base_");
				add_bare_side(text, pair, side, field, "null");
			}
			text_add(text, ", ");
			column_add_json_key(text, &report_columns[field], "diff_");
			if (has_difference(pair, field))
				text_printf(text, "%" PRId64, difference(pair, field));
			else
				text_add(text, "null");
		}
		json_add_mark(text, mark_of(pair));
		if (pair->rows[!pair->rows[0]]->function->is_unpaired)
			text_add(text, ", \"unpaired\": true");
		text_add_char(text, '}');
		output_flush_if_full(diff->output);
	}
	text_add(text, "\n]");
	if (growths)
		report_growth_add_json(text, growths);
	text_add(text, "}\n");
}

void report_diff_print(struct output *output, enum table_format format,
		       const struct report_layout *layout, const struct diff_policy *policy,
		       struct report_side sides[2], const struct growths *growths)
{
	struct diff diff = { .output = output, .layout = layout, .policy = policy };

	make_pairs(&diff, sides);
	if (diff.pairs.count)
		qsort_r(diff.pairs.items, diff.pairs.count, sizeof(struct pair), compare_pairs,
			&diff);
	if (format == TABLE_JSON) {
		print_json(&diff, growths);
	} else if (format == TABLE_CSV) {
		print_csv(&diff);
	} else {
		print_header(&diff, sides);
		print_text(&diff);
	}
	vec_free(&diff.pairs);
}
