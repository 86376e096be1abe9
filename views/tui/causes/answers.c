#include "views/tui/causes/answers.h"

#include <sys/mman.h>

#include "utils/clock.h"
#include "utils/file.h"
#include "utils/thread.h"
#include "views/text/causes/report_locks.h"
#include "views/text/causes/report_wakeups.h"
#include "views/text/causes/slowness_text.h"
#include "views/text/causes/wait_text.h"
#include "views/tui/scroller.h"

#define LISTED_CALLS 20
#define POLL_US 1000

/* The request for a lock ends a little after the sleep within it. */
#define WAIT_OVERHANG_NS (100 * NS_PER_MS)

/* From this byte of the text on, the lines stand for this call. */
struct call_link {
	size_t offset;
	struct chosen_call call;
};

struct answer {
	struct scene *scene;
	struct focus focus; /* as at the start, without its path */
	struct walk_options options;
	void (*find)(struct answer *answer);
	pthread_t thread;
	bool has_thread, is_ready;
	atomic_bool is_finished; /* set after the results; the main thread then joins */
	atomic_bool is_cancelled;
	atomic_uint thousandths;

	/* The thread's results. */
	struct bytes text;
	VEC(struct call_link) links;
	struct ended_wait wait;

	VEC(char *) lines;
	struct scroller scroller;
	bool leads_to_call; /* only the waker's view */
};

static enum demangle_style style_of(const struct answer *answer)
{
	return answer->scene->model.options->filter.style.demangle;
}

static void say_error(struct answer *answer, struct error *err)
{
	text_add_escaped(&answer->text, err->message);
	error_free(err);
}

static void find_slowness(struct answer *answer)
{
	const struct recording *recording = answer->scene->model.recording;
	struct error *err =
		analysis_need_tree(recording, "why") ?: analysis_need_times(recording, "why");

	if (err || answer->focus.function == NO_FUNCTION)
		return say_error(answer, err ?: error_new("select a function first"));

	auto_cleanup(slowness_free) struct slowness slowness;
	const struct slowness_view view = { recording, &slowness, style_of(answer),
					    .directory = recording->directory };

	slowness_explain(recording, &answer->options, answer->focus.function, 0, LISTED_CALLS,
			 &slowness);
	slowness_summary_text(&answer->text, &view);
	for (size_t i = 0; i < slowness.waits.count; i++) {
		vec_push(&answer->links, { answer->text.count, slowness.choice.slow.items[i] });
		slowness_call_text(&answer->text, &view, i);
	}
}

/* A table writes to a file as it grows. */
static void find_locks(struct answer *answer)
{
	auto_close int fd = memfd_create("locks", MFD_CLOEXEC);
	struct output output = { .fd = fd };
	struct error *err =
		fd < 0 ? error_errno("cannot make a file in memory")
		       : report_locks_print(&output, TABLE_TEXT, answer->scene->model.recording,
					    &answer->options, style_of(answer));

	if (err)
		return say_error(answer, err);
	lseek(fd, 0, SEEK_SET);
	while (file_read_more(fd, &answer->text, 1 << 16) > 0)
		continue;
	bytes_add(&answer->text, output.text.items, output.text.count);
	vec_free(&output.text);
	error_free(output.failure);
}

static uint64_t overlap(const struct focus *focus, const struct ended_wait *wait)
{
	uint64_t start = MAX(focus->time, wait->start);

	return MAX(MIN(focus->time + focus->duration, wait->end), start) - start;
}

static void keep_longest_wait(void *context, const struct ended_wait *wait)
{
	struct answer *answer = context;

	if (wait->task == answer->focus.task &&
	    overlap(&answer->focus, wait) > overlap(&answer->focus, &answer->wait))
		answer->wait = *wait;
}

static void find_waker(struct answer *answer)
{
	const struct recording *recording = answer->scene->model.recording;
	const struct focus *focus = &answer->focus;
	struct error *err = report_wakeups_need_events(recording);

	if (err || focus->task == NO_TASK || focus->function == NO_FUNCTION)
		return say_error(answer,
				 err
					 ?: error_new("select a call first, in the calls view or "
						      "the timeline"));

	auto_cleanup(wait_findings_free) struct wait_findings findings;
	struct wait_naming naming = { recording, &findings, .style = style_of(answer) };
	auto_vec struct bytes raw = {};

	waits_follow(
		recording, &(struct walk_options){ .watcher = answer->options.watcher },
		(struct wait_search){ keep_longest_wait, answer,
				      .until = focus->time + focus->duration + WAIT_OVERHANG_NS },
		&findings);
	if (!answer->wait.end)
		return text_add(&answer->text, "no wait ended in this call");
	text_printf(&raw, "thread %u ", recording_task(recording, focus->task)->tid);
	wait_text(&raw, &naming, &answer->wait);
	text_add_escaped(&answer->text, text_string(&raw));
	map_free(&naming.globals);
}

static bool watch(void *context, uint64_t done, uint64_t total)
{
	struct answer *answer = context;

	answer->thousandths = (unsigned)(1000 * done / MAX(total, 1));
	return !answer->is_cancelled;
}

static void *run_search(void *context)
{
	struct answer *answer = context;

	answer->find(answer);
	answer->is_finished = true;
	return NULL;
}

static void start(struct answer *answer, struct scene *scene, void (*find)(struct answer *))
{
	answer->scene = scene;
	answer->find = find;
	answer->focus = scene->focus;
	answer->focus.path = (struct path){};
	answer->options = scene->model.selection.analysis.walk;
	answer->options.watcher = (struct walk_watcher){ watch, answer };
	answer->options.losses = NULL;
	answer->has_thread = thread_start(&answer->thread, run_search, answer);
	if (!answer->has_thread)
		run_search(answer);
}

static void why_open(void *state, struct scene *scene)
{
	start(state, scene, find_slowness);
}

static void locks_open(void *state, struct scene *scene)
{
	start(state, scene, find_locks);
}

static void waker_open(void *state, struct scene *scene)
{
	((struct answer *)state)->leads_to_call = true;
	start(state, scene, find_waker);
}

static void join(struct answer *answer)
{
	if (answer->has_thread)
		pthread_join(answer->thread, NULL);
	answer->has_thread = false;
}

static void answer_close(void *state)
{
	struct answer *answer = state;

	answer->is_cancelled = true;
	join(answer);
	vec_free(&answer->text);
	vec_free(&answer->links);
	vec_free(&answer->lines);
}

static void focus_on_call(struct scene *scene, uint32_t function, uint32_t task, uint64_t time,
			  uint64_t duration)
{
	scene->focus.path.count = 0;
	scene->focus =
		(struct focus){ function, scene->focus.path, task, time, .duration = duration };
}

static void go_to_waker(struct answer *answer)
{
	const struct ended_wait *wait = &answer->wait;
	bool has_call =
		wait->end && wait->waker.task != NO_TASK && wait->waker.function != NO_FUNCTION;

	scene_say(answer->scene, "%s", text_string(&answer->text));
	if (has_call)
		focus_on_call(answer->scene, wait->waker.function, wait->waker.task,
			      wait->waker.call_time, 0);
	answer->scene->follow_up = has_call ? REQUEST_SHOW_FOCUS : REQUEST_BACK;
}

static const char *answer_work(void *state, double *progress)
{
	struct answer *answer = state;

	if (answer->is_ready)
		return NULL;
	*progress = answer->thousandths / 1000.0;
	if (!answer->is_finished) {
		usleep(POLL_US);
		return "reading";
	}
	join(answer);
	answer->is_ready = true;
	if (answer->leads_to_call)
		go_to_waker(answer);
	for (char *rest = text_string(&answer->text); !answer->leads_to_call && rest && *rest;)
		vec_push(&answer->lines, strsep(&rest, "\n"));
	answer->scroller.count = (int)answer->lines.count;
	return "reading";
}

static void answer_draw(void *state, struct area area)
{
	struct answer *answer = state;
	struct scroller *scroller = &answer->scroller;
	int end = scroller_frame(scroller, area.height);

	for (int i = scroller->top; i < end; i++) {
		struct pen pen = pen_for_row(area, i - scroller->top, i == scroller->cursor);

		pen.x -= scroller->shift;
		pen_text(&pen, scene_style_of(answer->scene, answer->lines.items[i], STYLE_PLAIN),
			 answer->lines.items[i]);
	}
}

static bool answer_can_handle(const void *state, enum request request)
{
	(void)request;
	return ((const struct answer *)state)->is_ready;
}

/* Above the list of calls, the slowest one is meant. */
static enum request choose_call(struct answer *answer)
{
	size_t offset =
		(size_t)(answer->lines.items[answer->scroller.cursor] - answer->lines.items[0]);
	const struct call_link *link = answer->links.items;

	while (link < &vec_last(&answer->links) && link[1].offset <= offset)
		link++;
	focus_on_call(answer->scene, link->call.function, link->call.task, link->call.start,
		      link->call.end - link->call.start);
	return REQUEST_SHOW_FOCUS;
}

static void find_line(struct answer *answer, int step)
{
	int count = answer->scroller.count;

	for (int left = count, line = answer->scroller.cursor; left > 0; left--) {
		line = (line + count + step) % count;
		if (query_matches(&answer->scene->query, answer->lines.items[line])) {
			answer->scroller.cursor = line;
			return;
		}
	}
	scene_tell_no_match(answer->scene);
}

static enum request answer_handle(void *state, enum request request)
{
	struct answer *answer = state;

	if (request == REQUEST_CHOOSE && answer->is_ready && answer->links.count)
		return choose_call(answer);
	if (request == REQUEST_LEFT || request == REQUEST_RIGHT)
		return request == REQUEST_LEFT ? REQUEST_PAN_LEFT : REQUEST_PAN_RIGHT;
	if (request == REQUEST_FIND_NEXT || request == REQUEST_FIND_PREVIOUS)
		find_line(answer, request == REQUEST_FIND_NEXT ? 1 : -1);
	else
		scroller_handle(&answer->scroller, request);
	return REQUEST_NONE;
}

#define ANSWER_VIEW(title, keys, opener)                                                           \
	{                                                                                          \
		.name = (title), .hints = (keys), .part = PART_NONE,                               \
		.state_size = sizeof(struct answer), .is_aside = true, .open = (opener),           \
		.close = answer_close, .draw = answer_draw, .can_handle = answer_can_handle,       \
		.handle = answer_handle, .work = answer_work,                                      \
	}

const struct view why_view =
	ANSWER_VIEW("Why", "Enter go to the call  ] scroll  Esc back", why_open);
const struct view locks_view = ANSWER_VIEW("Locks", "] scroll  / search  Esc back", locks_open);
const struct view waker_view = ANSWER_VIEW("Waker", "Esc back", waker_open);
