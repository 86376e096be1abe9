#include "views/tui/browser.h"

#include <inttypes.h>
#include <math.h>

#include "utils/clock.h"
#include "views/tui/screen.h"

#define WORK_AFTER_KEY_MS 12  /* so that a short job shows no half-done screen */
#define SMALL_RECORDING 50000 /* records, on which any job takes a few ms */
#define WORK_SLICE_MS 4
#define REDRAW_MS 50
#define JOB_POLL_MS 10
#define PART_POLL_US 500
#define WHEEL_ROWS 3

struct browser {
	struct scene *scene;
	struct tabs tabs;
	struct screen screen;
	struct prompt search, filter;
	VEC(enum request) waiting; /* for the view to be ready */
	bool is_working;           /* the view has more to do */
	bool is_stale;             /* something was done since the screen was drawn */
	bool wants_to_quit;
	double drawn_at;
};

static double now_ms(void)
{
	return (double)clock_ns(CLOCK_MONOTONIC) / NS_PER_MS;
}

static const struct view *current_view(const struct browser *browser)
{
	return tab_view(browser->tabs.current.tab);
}

/* An error if the recording lacks what the view shows. */
static struct error *check_tab(const struct browser *browser, enum tab_id tab)
{
	const struct recording *recording = browser->scene->model.recording;
	enum part part = tab_view(tab)->part;
	struct error *err = part == PART_CALLS || part == PART_TREE
				    ? analysis_need_tree(recording, "that view")
				    : NULL;

	return err || tab != TAB_TIMELINE ? err : analysis_need_times(recording, "the timeline");
}

static void go(struct browser *browser, enum tab_id tab)
{
	struct error *err = check_tab(browser, tab);

	tabs_note_focus(&browser->tabs);
	if (err)
		scene_say(browser->scene, "%s", err->message);
	else if (tab == TAB_FUNCTION && browser->scene->focus.function == NO_FUNCTION)
		scene_say(browser->scene, "select a function first");
	else if (tab == browser->tabs.current.tab && current_view(browser)->is_aside)
		tabs_go_back(&browser->tabs);
	else
		tabs_go(&browser->tabs, tab);
	error_free(err);
}

static void go_to_slowest_call(struct browser *browser)
{
	struct focus *focus = &browser->scene->focus;

	tabs_note_focus(&browser->tabs);
	if (!scene_has_times_for(browser->scene, "the slowest call"))
		return;
	if (focus->function == NO_FUNCTION) {
		scene_say(browser->scene, "select a function first");
		return;
	}
	focus->path.count = 0;
	focus->task = NO_TASK;
	tabs_go(&browser->tabs,
		browser->tabs.current.tab == TAB_TIMELINE ? TAB_TIMELINE : TAB_CALLS);
}

static void choose_fields(struct browser *browser)
{
	enum tab_id tab = browser->tabs.current.tab;

	if (tab == TAB_REPORT || tab == TAB_REPORT_FIELDS)
		go(browser, TAB_REPORT_FIELDS);
	else if (tab == TAB_GRAPH || tab == TAB_FUNCTION || tab == TAB_GRAPH_FIELDS)
		go(browser, TAB_GRAPH_FIELDS);
	else
		scene_say(browser->scene, "only the report and the graphs have fields");
}

static void open_prompt(struct browser *browser, struct prompt *prompt, const char *label,
			const char *text)
{
	prompt_start(prompt, text ?: "");
	browser->screen.prompt = prompt;
	browser->screen.prompt_label = label;
}

static enum tab_id neighbour_tab(const struct browser *browser, unsigned step)
{
	enum tab_id tab = MIN(browser->tabs.current.tab, TAB_LISTED_COUNT - 1);

	for (;;) {
		tab = (tab + step) % TAB_LISTED_COUNT;

		struct error *err = check_tab(browser, tab);

		if (!err)
			return tab;
		error_free(err);
	}
}

/* False if the request is not about which view is shown. */
static bool handle_going(struct browser *browser, enum request request)
{
	static const enum tab_id tabs[] = {
		[REQUEST_CALLS] = TAB_CALLS,       [REQUEST_TIMELINE] = TAB_TIMELINE,
		[REQUEST_GRAPH] = TAB_GRAPH,       [REQUEST_FLAME] = TAB_FLAME,
		[REQUEST_REPORT] = TAB_REPORT,     [REQUEST_INFO] = TAB_INFO,
		[REQUEST_FUNCTION] = TAB_FUNCTION, [REQUEST_SESSIONS] = TAB_SESSIONS,
		[REQUEST_HELP] = TAB_HELP,
	};

	switch (request) {
	case REQUEST_FIELDS:
		choose_fields(browser);
		return true;
	case REQUEST_GROUPS:
		if (browser->tabs.current.tab != TAB_GROUPS)
			go(browser, TAB_GROUPS);
		else if (tabs_state(&browser->tabs))
			groups_view.handle(tabs_state(&browser->tabs), REQUEST_GROUPS);
		return true;
	case REQUEST_REPORT_TOP:
		focus_on_function(browser->scene, NO_FUNCTION);
		tabs_go(&browser->tabs, TAB_REPORT);
		return true;
	case REQUEST_NEXT_VIEW:
	case REQUEST_PREVIOUS_VIEW:
		go(browser,
		   neighbour_tab(browser, request == REQUEST_NEXT_VIEW ? 1 : TAB_LISTED_COUNT - 1));
		return true;
	case REQUEST_BACK:
		tabs_go_back(&browser->tabs);
		return true;
	case REQUEST_SLOWEST_CALL:
		go_to_slowest_call(browser);
		return true;
	case REQUEST_WHY ... REQUEST_WAKER:
		go(browser, TAB_WHY + (request - REQUEST_WHY));
		return true;
	case REQUEST_SHOW_FOCUS:
		go(browser, browser->tabs.history.count &&
					    vec_last(&browser->tabs.history).tab == TAB_TIMELINE
				    ? TAB_TIMELINE
				    : TAB_CALLS);
		return true;
	default:
		if (request < REQUEST_CALLS || request >= ARRAY_SIZE(tabs))
			return false;
		go(browser, tabs[request]);
		return true;
	}
}

/* Returns what the view wants done next. */
static enum request pass_to_view(struct browser *browser, enum request request)
{
	void *state = tabs_state(&browser->tabs);

	browser->tabs.seeks_focus = false;
	return current_view(browser)->handle(state, request);
}

/* A search that is under way reads the query, and any request ends it. */
static void set_query(struct browser *browser, const char *text)
{
	for (enum tab_id tab = 0; tab < TAB_COUNT; tab++) {
		if (browser->tabs.states[tab])
			tab_view(tab)->handle(browser->tabs.states[tab], REQUEST_NONE);
	}
	query_free(&browser->scene->query);
	browser->scene->matches.is_known = false;
	if (*text)
		query_compile(text, &browser->scene->query);
}

static void apply_filter(struct browser *browser, const char *text)
{
	struct model_selection selection;
	struct error *err = model_select(&browser->scene->model, text, &selection);

	if (err) {
		scene_say(browser->scene, "%s", err->message);
		error_free(err);
		browser->screen.prompt = &browser->filter;
		return;
	}
	tabs_note_focus(&browser->tabs);
	tabs_forget(&browser->tabs);
	model_adopt(&browser->scene->model, &selection);
	model_has(&browser->scene->model, PART_STATISTICS);
}

/* The merged views then say where this one call spent its time. */
static void isolate_call(struct browser *browser)
{
	struct scene *scene = browser->scene;
	const struct recording *recording = scene->model.recording;
	const struct focus *focus = &scene->focus;
	enum tab_id tab = browser->tabs.current.tab;

	tabs_note_focus(&browser->tabs);
	if (!scene_has_times_for(scene, "isolating a call"))
		return;
	if ((tab != TAB_CALLS && tab != TAB_TIMELINE) || focus->task == NO_TASK ||
	    focus->function == NO_FUNCTION) {
		scene_say(scene, "select a call first, in the calls view or the timeline");
		return;
	}

	uint64_t from = focus->time - MIN(recording->range_origin, focus->time);
	auto_free char *text = xasprintf("--tid %u -r %" PRIu64 "ns~%" PRIu64 "ns",
					 recording_task(recording, focus->task)->tid, from,
					 from + focus->duration);

	prompt_start(&browser->filter, text);
	apply_filter(browser, text);
}

static enum request handle_one(struct browser *browser, enum request request)
{
	struct screen *screen = &browser->screen;

	switch (request) {
	case REQUEST_SEARCH:
		open_prompt(browser, &browser->search, "/", "");
		break;
	case REQUEST_FILTER:
		open_prompt(browser, &browser->filter,
			    "filter: ", browser->scene->model.selection.text);
		break;
	case REQUEST_ISOLATE:
		isolate_call(browser);
		break;
	case REQUEST_CANCEL:
		if (current_view(browser)->is_aside)
			return REQUEST_BACK;
		set_query(browser, "");
		break;
	case REQUEST_SOURCE:
		screen->shows_source = !screen->shows_source;
		break;
	case REQUEST_HISTOGRAM:
		screen->shows_histogram = !screen->shows_histogram &&
					  scene_has_times_for(browser->scene, "the histogram");
		break;
	case REQUEST_DEBUG:
		screen->shows_debug = !screen->shows_debug;
		break;
	case REQUEST_EDIT:
		tabs_note_focus(&browser->tabs);
		source_edit(browser->scene);
		break;
	case REQUEST_QUIT:
		if (current_view(browser)->is_aside)
			return REQUEST_BACK;
		browser->wants_to_quit = true;
		break;
	default:
		if (!handle_going(browser, request))
			return pass_to_view(browser, request);
	}
	return REQUEST_NONE;
}

static void handle(struct browser *browser, enum request request)
{
	while (request)
		request = handle_one(browser, request);
}

static bool acts_on_selection(enum request request)
{
	return (request && request < REQUEST_CALLS) || request == REQUEST_FUNCTION ||
	       request == REQUEST_SLOWEST_CALL || request == REQUEST_ISOLATE ||
	       request == REQUEST_EDIT || request == REQUEST_WHY || request == REQUEST_WAKER;
}

/* A request on the selection waits until the view is ready. Esc or a change of view cancels it. */
static void submit(struct browser *browser, enum request request)
{
	enum tab_id tab = browser->tabs.current.tab;

	if ((request == REQUEST_FIND_NEXT || request == REQUEST_FIND_PREVIOUS) &&
	    !browser->scene->query.text)
		request = REQUEST_SEARCH;
	if (acts_on_selection(request) &&
	    (browser->waiting.count || !tabs_can_handle(&browser->tabs, request))) {
		vec_push(&browser->waiting, request);
		return;
	}
	handle(browser, request);
	if (request == REQUEST_CANCEL || browser->tabs.current.tab != tab)
		browser->waiting.count = 0;
}

/* False if there is none, or the view is not ready for it. */
static bool handle_first_waiting(struct browser *browser)
{
	enum request *requests = browser->waiting.items, follow_up = browser->scene->follow_up;

	if (follow_up) {
		browser->scene->follow_up = REQUEST_NONE;
		handle(browser, follow_up);
		browser->is_stale = true;
		return true;
	}
	if (!browser->waiting.count || !tabs_can_handle(&browser->tabs, requests[0]))
		return false;
	handle(browser, requests[0]);
	memmove(requests, requests + 1, --browser->waiting.count * sizeof(*requests));
	browser->is_stale = true;
	return true;
}

static void type_into_prompt(struct browser *browser, int key)
{
	struct prompt *prompt = browser->screen.prompt;
	enum prompt_outcome outcome = prompt_take_key(prompt, key);
	const char *text = text_string(&prompt->text);

	if (outcome != PROMPT_EDITING)
		browser->screen.prompt = NULL;
	if (outcome != PROMPT_ACCEPTED)
		return;
	if (prompt == &browser->filter) {
		apply_filter(browser, text);
		return;
	}
	if (*text)
		set_query(browser, text);
	if (browser->scene->query.text)
		submit(browser, REQUEST_FIND_NEXT);
}

static void point(struct browser *browser, struct input input)
{
	const struct view *view = current_view(browser);
	const struct area *area = &browser->screen.view_area;
	void *state = tabs_state(&browser->tabs);
	bool is_up = input.key == INPUT_WHEEL_UP;

	if (input.key != INPUT_CLICK && state && view->wheel) {
		view->wheel(state, input.x, is_up);
	} else if (input.key != INPUT_CLICK) {
		for (int i = 0; i < WHEEL_ROWS; i++)
			submit(browser, is_up ? REQUEST_UP : REQUEST_DOWN);
	} else if (input.y == 0 && screen_tab_at(input.x) != TAB_COUNT) {
		browser->waiting.count = 0;
		go(browser, screen_tab_at(input.x));
	} else if (state && view->click && input.y >= area->y && input.y < area->y + area->height) {
		browser->tabs.seeks_focus = false;
		submit(browser, view->click(state, input.x, input.y - area->y));
	}
}

static void take_input(struct browser *browser, struct input input)
{
	bool is_mouse = input.key >= INPUT_CLICK && input.key <= INPUT_WHEEL_DOWN;

	if (input.key == INPUT_RESIZE || (is_mouse && browser->screen.prompt))
		return;
	browser->scene->message.count = 0;
	if (input.key == INPUT_CLOSED)
		browser->wants_to_quit = true;
	else if (is_mouse)
		point(browser, input);
	else if (browser->screen.prompt)
		type_into_prompt(browser, input.key);
	else if (input.key == 'n' && browser->scene->query.text)
		submit(browser, REQUEST_FIND_NEXT); /* as in less */
	else
		submit(browser, keys_request(input.key));
}

static bool is_small(const struct browser *browser)
{
	return browser->scene->model.recording->record_count <= SMALL_RECORDING;
}

/* A part is often ready so soon that an empty screen would only flicker. */
static void *await_parts(struct browser *browser, double deadline)
{
	struct model *model = &browser->scene->model;

	for (;; usleep(PART_POLL_US)) {
		browser->is_stale |= model_collect(model);

		void *state = tabs_state(&browser->tabs);
		bool has_all = !model_activity(model, PART_NONE, &browser->screen.progress);

		if (has_all || (state && !is_small(browser)) || now_ms() >= deadline)
			return state;
	}
}

static void work_until(struct browser *browser, double deadline)
{
	struct screen *screen = &browser->screen;
	void *state = await_parts(browser, deadline);
	const struct view *view = current_view(browser);

	do {
		screen->activity =
			state && view->work ? view->work(state, &screen->progress) : NULL;
		browser->is_working = screen->activity;
		browser->is_stale |= browser->is_working;
	} while (browser->is_working && now_ms() < deadline);
	if (!browser->is_working)
		screen->activity =
			model_activity(&browser->scene->model, view->part, &screen->progress);
}

/* A job counts as short by its size, not by its time, so keys act alike on a busy machine. */
static void work_for(struct browser *browser, double ms)
{
	double deadline = is_small(browser) ? INFINITY : now_ms() + ms;

	do
		work_until(browser, deadline);
	while (handle_first_waiting(browser));
}

static void draw(struct browser *browser)
{
	screen_draw(&browser->screen);
	browser->drawn_at = now_ms();
	browser->is_stale = browser->screen.activity;
}

/* Drawing gives a view its size, which may create work, so it works once more before waiting. */
static struct input await_input(struct browser *browser)
{
	struct input input = terminal_read(0);

	while (!input.key) {
		int timeout = -1;

		work_for(browser, WORK_SLICE_MS);
		if (browser->screen.activity)
			timeout = browser->is_working ? 0 : JOB_POLL_MS;
		if (timeout < 0 ? browser->is_stale : now_ms() - browser->drawn_at >= REDRAW_MS) {
			draw(browser);
			timeout = 0;
		}
		input = terminal_read(timeout);
	}
	return input;
}

void browser_run(struct scene *scene, enum tab_id first_tab)
{
	struct browser browser = { .scene = scene };

	browser.tabs = (struct tabs){ scene, .current.tab = first_tab };
	browser.screen.tabs = &browser.tabs;
	work_for(&browser, WORK_AFTER_KEY_MS);
	model_has(&scene->model, PART_STATISTICS);
	for (double start = now_ms(); !browser.wants_to_quit;) {
		work_for(&browser, WORK_AFTER_KEY_MS);
		browser.screen.answer_ms = now_ms() - start;
		draw(&browser);

		struct input input = await_input(&browser);

		start = now_ms();
		take_input(&browser, input);
	}
	tabs_free(&browser.tabs);
	vec_free(&browser.waiting);
	source_pane_free(&browser.screen.source);
	prompt_free(&browser.search);
	prompt_free(&browser.filter);
}
