/* selection: which functions -P and -U choose. Of the items that match, the last decides. */
#pragma once

#include "patch/module_file.h"
#include "trace/filter/spec.h"
#include "trace/filter/spec_list.h"
#include "utils/suggest.h"

struct selector {
	bool patches; /* -P */
	bool has_met_module, has_matched;
	struct suggestions near;
};

struct selection {
	struct items items;
	VEC(struct selector) selectors; /* one for each item */
	enum demangle_style style;
	bool has_patch_option;
};

struct error *selection_parse(struct selection *selection, const struct spec_list *uses,
			      struct pattern_style style);

/* Later options, which leave the default as it was. */
struct error *selection_add(struct selection *selection, const struct spec_list *uses,
			    struct pattern_style style);
void selection_free(struct selection *selection);

/* A function, with the name that stands for it: mangled, or "". */
typedef void selection_visitor(void *context, const struct survey_function *function,
			       const char *symbol);

/* Whether selection_visit() might find something. This reads little of the file. */
bool selection_concerns(struct selection *selection, struct module_file *module);

/* Visits the chosen functions by address, whether or not they can be patched. */
void selection_visit(struct selection *selection, struct module_file *module,
		     selection_visitor *visit, void *context);

/* -U spares a library call only if it spells out the name, or says @plt. */
bool selection_keeps_import(struct selection *selection, const struct module_file *module,
			    const char *symbol);

enum interpreted_choice {
	INTERPRETED_AS_USUAL,
	INTERPRETED_CHOSEN, /* it is shown even if it is a library's */
	INTERPRETED_SPARED,
};

/* For a function of an interpreted program, and its source file. */
enum interpreted_choice selection_judge_interpreted(struct selection *selection, const char *name,
						    const char *path);
bool selection_concerns_interpreted(const struct selection *selection);

/* Whether a -P spells out this name, as it is shown. */
bool selection_spells_out(const struct selection *selection, const char *name);

/* A notice for each item that has matched nothing. */
void selection_report_unmatched(struct selection *selection, struct module_files *files);

/* The name of a function as it is shown. */
char *function_label(const struct module_file *module, const char *symbol, uint64_t address,
		     enum demangle_style style) NEVER_NULL;
