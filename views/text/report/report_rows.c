#include "views/text/report/report_rows.h"

const struct column report_columns[REPORT_FIELD_COUNT] = {
	{ "total", "Total time", CELL_DURATION, 10 },
	{ "total-avg", "Total avg", CELL_DURATION, 10 },
	{ "total-min", "Total min", CELL_DURATION, 10 },
	{ "total-max", "Total max", CELL_DURATION, 10 },
	{ "self", "Self time", CELL_DURATION, 10 },
	{ "self-avg", "Self avg", CELL_DURATION, 10 },
	{ "self-min", "Self min", CELL_DURATION, 10 },
	{ "self-max", "Self max", CELL_DURATION, 10 },
	{ "call", "Calls", CELL_COUNT, 10 },
	{ "size", "Size", CELL_COUNT, 10 },
	{ "total-stdv", "Total stdv", CELL_PERCENT, 10 },
	{ "self-stdv", "Self stdv", CELL_PERCENT, 10 },
	{ "total-min-ts", "Total min ts", CELL_TIMESTAMP, 18 },
	{ "total-max-ts", "Total max ts", CELL_TIMESTAMP, 18 },
	{ "self-min-ts", "Self min ts", CELL_TIMESTAMP, 18 },
	{ "self-max-ts", "Self max ts", CELL_TIMESTAMP, 18 },
	{ "p50", "p50", CELL_DURATION, 10 },
	{ "p90", "p90", CELL_DURATION, 10 },
	{ "p99", "p99", CELL_DURATION, 10 },
	{ "p99.9", "p99.9", CELL_DURATION, 10 },
	{ "on-cpu", "On CPU", CELL_DURATION, 10 },
	{ "off-cpu", "Off CPU", CELL_DURATION, 10 },
	{ "cpu-count", "CPU Count", CELL_CENTERED, 9 },
	{ "cpu-mask", "CPU MASK", CELL_CENTERED, 8 },
	{ "cpu-list", "CPU LIST", CELL_CENTERED, 8 },
};

/* The short sort keys of --avg-total and --avg-self, and the fields that those show. */
static const char *const average_keys[] = { "avg", "min", "max", "stdv" };
static const enum report_field average_fields[][ARRAY_SIZE(average_keys)] = {
	[AVERAGE_TOTAL] = { REPORT_TOTAL_AVG, REPORT_TOTAL_MIN, REPORT_TOTAL_MAX,
			    REPORT_TOTAL_STDV },
	[AVERAGE_SELF] = { REPORT_SELF_AVG, REPORT_SELF_MIN, REPORT_SELF_MAX, REPORT_SELF_STDV },
};

static bool can_differ(enum report_field field)
{
	return report_columns[field].kind == CELL_DURATION ||
	       report_columns[field].kind == CELL_COUNT;
}

static struct error *parse_fields(const char *text, enum report_average average, bool is_diff,
				  uint32_t *chosen)
{
	const char *names[REPORT_FIELD_COUNT + 1] = {};
	struct field_names fields = { .names = names };
	uint32_t possible = 0;

	for (enum report_field field = 0; field < REPORT_FIELD_COUNT; field++) {
		bool is_possible = !is_diff || can_differ(field);

		names[field] = is_possible ? report_columns[field].name : "";
		possible |= is_possible ? FIELD_BIT(field) : 0;
	}
	for (size_t i = 0; average && !text && i < ARRAY_SIZE(average_keys); i++)
		fields.defaults |= FIELD_BIT(average_fields[average][i]) & possible;
	if (!fields.defaults)
		fields.defaults =
			FIELD_BIT(REPORT_TOTAL) | FIELD_BIT(REPORT_SELF) | FIELD_BIT(REPORT_CALLS);
	/* `all` keeps the columns that it has in uftrace. */
	fields.all = possible &
		     ~(REPORT_PERCENTILES | FIELD_BIT(REPORT_ON_CPU) | FIELD_BIT(REPORT_OFF_CPU));
	return fields_parse(text, &fields, chosen);
}

static struct error *parse_keys(const char *text, enum report_average average, bool is_diff,
				struct sort_keys *keys)
{
	const char *names[REPORT_NAME + 1 + ARRAY_SIZE(average_keys) + 1] = { [REPORT_NAME] =
										      "func" };

	for (enum report_field field = 0; field < REPORT_FIELD_COUNT; field++) {
		bool is_key = is_diff ? can_differ(field) : field < REPORT_CPU_COUNT;

		names[field] = is_key ? report_columns[field].name : "";
	}
	for (size_t i = 0; average && i < ARRAY_SIZE(average_keys); i++)
		names[REPORT_NAME + 1 + i] =
			*names[average_fields[average][i]] ? average_keys[i] : "";

	struct error *err = sort_keys_parse(text ?: average ? "avg" : "total", names, keys);

	vec_for_each(key, keys) {
		if (*key > REPORT_NAME)
			*key = average_fields[average][*key - REPORT_NAME - 1];
	}
	return err;
}

struct error *report_layout_parse(const char *fields, const char *sort, enum report_average average,
				  bool is_diff, struct report_layout *out)
{
	*out = (struct report_layout){};

	struct error *err = parse_fields(fields, average, is_diff, &out->fields);

	return err ?: parse_keys(sort, average, is_diff, &out->keys);
}

struct statistics_options report_layout_needs(const struct report_layout *layout)
{
	const uint32_t sums = FIELD_BIT(REPORT_TOTAL) | FIELD_BIT(REPORT_SELF) |
			      FIELD_BIT(REPORT_SELF_AVG) | FIELD_BIT(REPORT_CALLS) |
			      FIELD_BIT(REPORT_SIZE) | FIELD_BIT(REPORT_NAME);
	uint32_t used = layout->fields;

	vec_for_each(key, &layout->keys)
		used |= FIELD_BIT(*key);
	return (struct statistics_options){ .wants_distribution = used & REPORT_PERCENTILES,
					    .wants_cpus = used & REPORT_CPUS,
					    .wants_sums_only = !(used & ~sums) };
}

static uint64_t percentile(struct function_statistics *statistics, unsigned permille)
{
	uint64_t value = distribution_permille(&statistics->details->totals, permille);

	return MAX(MIN(value, statistics->details->total.max), statistics->details->total.min);
}

static uint64_t deviation(const struct report_row *row, const struct measure *measure)
{
	return cell_percent(measure_deviation(measure, row->statistics->spans,
					      row->statistics->details->truncates_mean));
}

bool report_row_lacks(const struct report_row *row, enum report_field field)
{
	if (row->statistics->spans || field == REPORT_NAME)
		return false;
	return field == REPORT_TOTAL ? !row->statistics->outermost_total
				     : column_shows_time(&report_columns[field]);
}

uint64_t report_row_value(const struct report_row *row, enum report_field field)
{
	struct function_statistics *one = row->statistics;

	if (report_row_lacks(row, field))
		return 0;
	switch (field) {
	case REPORT_TOTAL:
		return one->outermost_total;
	case REPORT_TOTAL_AVG:
		return measure_mean(&one->details->total, one->spans);
	case REPORT_TOTAL_MIN:
		return one->details->total.min;
	case REPORT_TOTAL_MAX:
		return one->details->total.max;
	case REPORT_SELF:
		return one->self;
	case REPORT_SELF_AVG:
		return one->self / MAX(one->spans, 1);
	case REPORT_SELF_MIN:
		return one->details->self.min;
	case REPORT_SELF_MAX:
		return one->details->self.max;
	case REPORT_CALLS:
		return one->calls;
	case REPORT_SIZE:
		return row->function->size;
	case REPORT_TOTAL_STDV:
		return deviation(row, &one->details->total);
	case REPORT_SELF_STDV:
		return deviation(row, &one->details->self);
	case REPORT_TOTAL_MIN_TIME:
		return one->details->total.min_time;
	case REPORT_TOTAL_MAX_TIME:
		return one->details->total.max_time;
	case REPORT_SELF_MIN_TIME:
		return one->details->self.min_time;
	case REPORT_SELF_MAX_TIME:
		return one->details->self.max_time;
	case REPORT_P50:
		return percentile(one, 500);
	case REPORT_P90:
		return percentile(one, 900);
	case REPORT_P99:
		return percentile(one, 990);
	case REPORT_P999:
		return percentile(one, 999);
	case REPORT_ON_CPU:
		return one->outermost_total - one->details->off_cpu;
	case REPORT_OFF_CPU:
		return one->details->off_cpu;
	default:
		return 0;
	}
}

void report_rows_make(const struct recording *recording, struct statistics *statistics,
		      struct report_rows *out)
{
	vec_reserve(out, out->count + statistics->count);
	vec_for_each(one, statistics)
		vec_push(out, { recording_function(recording, one->function), .statistics = one });
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct report_row *one = left, *other = right;
	const struct sort_keys *keys = context;

	if (one->sort_key != other->sort_key)
		return COMPARE(other->sort_key, one->sort_key);
	for (size_t i = 1; i < keys->count && keys->items[i - 1] != REPORT_NAME; i++) {
		uint64_t value = report_row_value(one, keys->items[i]);
		uint64_t other_value = report_row_value(other, keys->items[i]);

		if (value != other_value)
			return COMPARE(other_value, value);
	}
	return strcmp(function_title(one->function), function_title(other->function));
}

void report_rows_sort(struct report_rows *rows, const struct sort_keys *keys)
{
	vec_for_each(row, rows)
		row->sort_key = report_row_value(row, keys->items[0]);
	if (rows->count)
		qsort_r(rows->items, rows->count, sizeof(*rows->items), compare_rows, (void *)keys);
}

static bool has_cpu(const struct cpu_set *cpus, size_t cpu)
{
	return cpu / 64 < cpus->count && cpus->items[cpu / 64] >> cpu % 64 & 1;
}

static void add_cpu_count(struct bytes *text, const struct cpu_set *cpus)
{
	uint64_t count = 0;

	vec_for_each(word, cpus)
		count += (uint64_t)__builtin_popcountll(*word);
	text_add_decimal(text, count, 0);
}

static void add_cpu_mask(struct bytes *text, const struct cpu_set *cpus)
{
	for (size_t group = 2 * cpus->count; group-- > 0;) {
		uint32_t bits = (uint32_t)(cpus->items[group / 2] >> group % 2 * 32);

		if (bits || text->count)
			text_printf(text, "%s%08x", text->count ? " " : "", bits);
	}
	text_add(text, text->count ? "" : "00000000");
}

static void add_cpu_list(struct bytes *text, const struct cpu_set *cpus)
{
	for (size_t cpu = 0; cpu < 64 * cpus->count; cpu++) {
		size_t first = cpu;

		if (!has_cpu(cpus, cpu))
			continue;
		while (has_cpu(cpus, cpu + 1))
			cpu++;
		text_printf(text, "%s%zu", text->count ? "/" : "", first);
		if (cpu > first)
			text_printf(text, "-%zu", cpu);
	}
}

static bool is_uncertain(const struct function_statistics *one, enum report_field field)
{
	if (field == REPORT_SELF || field == REPORT_SELF_AVG)
		return call_cost_hides(one->self, one->self_removed);
	return (field == REPORT_TOTAL || field == REPORT_TOTAL_AVG) &&
	       call_cost_hides(one->outermost_total, one->total_removed);
}

struct cell report_row_cell(const struct report_row *row, enum report_field field,
			    struct bytes *scratch)
{
	if (field < REPORT_CPU_COUNT)
		return (struct cell){ .number = report_row_value(row, field),
				      .is_uncertain = is_uncertain(row->statistics, field),
				      .is_blank = report_row_lacks(row, field) };
	scratch->count = 0;
	if (field == REPORT_CPU_COUNT)
		add_cpu_count(scratch, &row->statistics->details->cpus);
	else if (field == REPORT_CPU_MASK)
		add_cpu_mask(scratch, &row->statistics->details->cpus);
	else
		add_cpu_list(scratch, &row->statistics->details->cpus);
	return (struct cell){ .text = text_string(scratch) };
}
