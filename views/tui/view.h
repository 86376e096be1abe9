/* view: the operations that each view of the TUI provides, and the state that the views share. */
#pragma once

#include "analysis/browse/paths.h"
#include "analysis/browse/span.h"
#include "views/tui/keys.h"
#include "views/tui/model.h"
#include "views/tui/outline.h"

/* A tree opens unfolded along its heaviest path, down to this share of its root, or this level. */
#define EXPENSIVE_SHARE 0.2
#define DEEPEST_AT_FIRST 64

/* A chart zooms in until the selected box is this many columns wide. */
#define NARROWEST_SELECTION 3

/* What is selected. It carries over between views, each of which sets only the parts it knows. */
struct focus {
	uint32_t function; /* or NO_FUNCTION */
	struct path path;  /* that ends in the function, or empty */
	uint32_t task;     /* of one call, or NO_TASK */
	uint64_t time, duration;
	bool is_run; /* the call is the first of several in a row, which last that long */
};

/* Of the search, in the current view. */
struct match_count {
	bool is_known;
	uint64_t all, current; /* `current` counts from 1, and is 0 if it is not known */
};

struct scene {
	struct model model;
	struct focus focus;
	struct query query; /* without a text, there is no search */
	struct match_count matches;
	const struct view *helped_view;         /* whose keys the help lists */
	const struct source_frame *chosen_line; /* for the source pane, or NULL */
	uint32_t session;                       /* of the graphs */
	bool has_chosen_session;
	uint32_t graph_fields; /* FIELD_BIT() of each */
	struct report_layout report;
	bool has_chosen_order;  /* of the report */
	struct bytes message;   /* lines */
	enum request follow_up; /* what a view's `work` wants done next, or REQUEST_NONE */
};

/* Only `open`, `draw` and `handle` are required. None is called before `part` is ready. */
struct view {
	const char *name;
	const char *hints;           /* its main keys */
	const struct key_help *keys; /* all its own, for the help; or NULL */
	enum part part;
	size_t state_size; /* the state starts as zero */
	bool is_aside;     /* a menu or the help, which Esc leaves */

	void (*open)(void *state, struct scene *scene);
	void (*close)(void *state);
	void (*draw)(void *state, struct area area);
	void (*draw_early)(struct scene *scene, struct area area); /* while `part` is being made */

	/* If false, the request waits until `work` has made it possible. */
	bool (*can_handle)(const void *state, enum request request);

	/* These return what the browser should do next. Places count from the area's corner. */
	enum request (*handle)(void *state, enum request request);
	enum request (*click)(void *state, int x, int y);
	void (*wheel)(void *state, int x, bool is_up); /* in place of moving up and down */

	/* Works for about 1 ms. Returns the activity and sets its progress, or NULL if idle. */
	const char *(*work)(void *state, double *progress);

	void (*tell_focus)(void *state); /* to the scene */
	/* Starts moving to the focus. False if a part is not ready: it is then called again. */
	bool (*seek_focus)(void *state);
};

extern const struct view calls_view, timeline_view, graph_view, flame_view, report_view;
extern const struct view function_view, groups_view, info_view, help_view;
extern const struct view session_menu, graph_field_menu, report_field_menu;

/* These keep the other parts of the focus, if those still fit the new function. */
void focus_on_function(struct scene *scene, uint32_t function);
void focus_on_node(struct scene *scene, const struct call_tree *tree, uint32_t node);

/* The node of the model's tree for the focus, or NO_NODE. It also chooses that node's session. */
uint32_t focus_find_node(struct scene *scene);

enum call_outcome {
	CALL_FOUND,
	CALL_ABSENT,
	CALL_NOT_YET, /* a part of the model is still being made */
};

/* The focus's own call; else the first one on its path; else its function's slowest. */
enum call_outcome focus_find_call(struct scene *scene, struct span *out);

static inline bool focus_is_run_from(const struct focus *focus, const struct span *call)
{
	return focus->is_run && focus->task == call->task && focus->time == call->start_time;
}

/* The root of the chosen session, which at first is the longest one; NO_NODE without any. */
uint32_t scene_root(struct scene *scene);

/* If the recording has no times, it also shows a message that names `what`. */
bool scene_has_times_for(struct scene *scene, const char *what);

/* A function's name with its mark, or the program's at a root. The caller frees it. */
char *scene_function_label(const struct scene *scene, uint32_t id);
char *scene_node_label(const struct scene *scene, const struct call_tree *tree, uint32_t node);

/* Marked if the search matches it. */
enum style scene_style_of(const struct scene *scene, const char *text, enum style otherwise);

/* Of a function's name: marked likewise, or in the colour of waiting. */
enum style scene_style_of_function(const struct scene *scene, uint32_t id);

/* Adds to the message, which stays until the next key. */
void scene_say(struct scene *scene, const char *format, ...) PRINTF_LIKE(2, 3);
void scene_tell_no_match(struct scene *scene);
void scene_tell_if_cut_off(struct scene *scene, struct outline *outline);

/* The next match from a node, or that node itself with a message. */
uint32_t scene_search_tree(struct scene *scene, const struct call_tree *tree, uint32_t from,
			   bool backwards);

/* The same among `count` rows. `matches` is asked about each. */
int scene_search_rows(struct scene *scene, int count, int from, bool backwards,
		      bool (*matches)(void *context, int row), void *context);

/* For a view that has no calls to show. */
void draw_nothing(struct area area);
