#include "recorder/notices.h"

#include "utils/log.h"

#define MOST_GAPS_TOLD 8
#define MOST_GAPS 1000

void notices_gap(struct notices *notices, uint64_t count, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	auto_free char *text = xvasprintf(format, args);

	va_end(args);
	if (notices->gaps.count >= MOST_GAPS ||
	    (*map_insert(&notices->gaps, hash_bytes(text, strlen(text))))++)
		return;
	catalog_entry(notices->catalog, STORE_GAP, FIELD_NUMBER(count), FIELD_TEXT(text));
	if (notices->gaps.count <= MOST_GAPS_TOLD)
		vec_push(&notices->first_gaps, take_pointer(text));
}

void notices_leave_out(struct notices *notices, const struct hooked_function *function,
		       const char *reason)
{
	uint32_t module = catalog_module_id(notices->catalog, function->module);

	catalog_entry(notices->catalog, STORE_LEFT_OUT, FIELD_NUMBER(module),
		      FIELD_NUMBER(function->address), FIELD_TEXT(function->symbol),
		      FIELD_TEXT(reason));
	notices->left_out_library_calls += function->library != NULL;
	if (!notices->left_out_count++) {
		auto_free char *name = function_table_label(notices->catalog->table, function);

		notices->first_left_out = xasprintf("%s: %s", name, reason);
	}
}

void notices_tell(struct notices *notices, size_t selected_count)
{
	/* A library call is among the selected only when it fails, so that the counts add up. */
	size_t selected = selected_count + notices->left_out_library_calls;

	catalog_add_fact(notices->catalog, "selected_functions", "%zu", selected);
	catalog_add_fact(notices->catalog, "patched_functions", "%zu",
			 selected - MIN(notices->left_out_count, selected));
	if (notices->left_out_count == 1)
		log_notice("1 function is not traced: %s", notices->first_left_out);
	else if (notices->left_out_count)
		log_notice("%zu of %zu selected functions are not traced, such as %s; `calltrail "
			   "info` and `calltrail patches` list them",
			   notices->left_out_count, selected, notices->first_left_out);
	vec_for_each(gap, &notices->first_gaps)
		log_notice("%s", *gap);
	if (notices->gaps.count > MOST_GAPS_TOLD)
		log_notice("`calltrail info` lists %zu more things that the trace lacks",
			   notices->gaps.count - MOST_GAPS_TOLD);
}

void notices_free(struct notices *notices)
{
	words_free(&notices->first_gaps);
	map_free(&notices->gaps);
	free(notices->first_left_out);
}
