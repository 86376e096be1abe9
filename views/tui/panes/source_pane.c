#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "views/tui/figures.h"
#include "views/tui/panes.h"

#define LARGEST_SOURCE (64 << 20)
#define TAB_WIDTH 8
#define LINES_BEFORE 1
#define SHARE_COLUMNS 6
#define NO_SOURCE "no source line is known for %s; %s"

static const char *advice_for(const struct scene *scene)
{
	return catalog_fact(&scene->model.recording->catalog, DEBUG_ADVICE_FACT)
		       ?: "compile it with -g";
}

void source_pane_free(struct source_pane *pane)
{
	free(take_pointer(pane->path));
	error_free(take_pointer(pane->failure));
	vec_free(&pane->text);
	vec_free(&pane->lines);
}

/* The path comes from the recording, so it may name a device or a pipe. */
static struct error *read_source(struct source_pane *pane)
{
	struct stat status;

	if (stat(pane->path, &status) != 0)
		return error_errno("cannot open %s", pane->path);
	if (!S_ISREG(status.st_mode) || status.st_size > LARGEST_SOURCE)
		return error_new("%s is no source file", pane->path);
	vec_reserve(&pane->text, (size_t)status.st_size);

	auto_close int fd = open(pane->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t size = fd < 0 ? -1 : read(fd, pane->text.items, (size_t)status.st_size);

	if (size < 0)
		return error_errno("cannot read %s", pane->path);
	pane->text.count = (size_t)size;
	for (char *rest = text_string(&pane->text); rest && *rest;)
		vec_push(&pane->lines, strsep(&rest, "\n"));
	return NULL;
}

static void draw_line(const char *line, enum style style, struct pen *pen)
{
	auto_free char *copy = xstrndup(line, strcspn(line, "\r"));
	int start = pen->x;

	for (char *rest = copy; rest;) {
		pen_text(pen, style, strsep(&rest, "\t"));
		pen->x += TAB_WIDTH - (pen->x - start) % TAB_WIDTH;
	}
}

/* The share of the samples that found a line running, or that found it in a call. */
static void draw_samples(const struct groups *lines, const char *path, size_t number,
			 struct pen *pen)
{
	int end = pen->x + SHARE_COLUMNS;

	vec_for_each(line, lines) {
		if (line->source && line->source->line == number &&
		    !strcmp(line->source->path, path))
			pen_printf(pen, line->self >= line->total / 2 ? STYLE_RED : STYLE_FAINT,
				   "%*.1f%%", SHARE_COLUMNS - 1,
				   100 * MIN(share_of(line->total, lines->whole), 1));
	}
	pen->x = end;
}

static void draw_lines(const struct source_pane *pane, struct scene *scene, size_t line,
		       struct area area)
{
	struct model *model = &scene->model;
	bool shows_samples = model_has_samples(model) && model_has(model, PART_GROUPS);
	size_t before = scene->chosen_line ? (size_t)MAX(area.height, 0) / 2 : LINES_BEFORE;
	size_t number = line > before ? line - before : 1;

	for (int row = 0; row < area.height && number <= pane->lines.count; row++, number++) {
		struct pen pen = pen_at(area, row);

		if (shows_samples)
			draw_samples(&model->groups[BY_LINE], pane->path, number, &pen);
		pen_printf(&pen, number == line ? STYLE_HEADING : STYLE_FAINT, "%6zu%s ", number,
			   number == line ? glyph(GLYPH_FOLDED) : " ");
		draw_line(pane->lines.items[number - 1],
			  number == line ? STYLE_STRONG : STYLE_PLAIN, &pen);
	}
}

/* The chosen line, or else where the function is defined. It borrows its texts. */
static struct function_source source_of(const struct scene *scene, const struct function *function)
{
	const struct source_frame *line = scene->chosen_line;

	if (line)
		return (struct function_source){ (char *)line->path, path_base(line->path),
						 line->line };
	return function ? *function_source(function) : (struct function_source){};
}

static const struct function *selected_function(struct scene *scene)
{
	if (scene->focus.function == NO_FUNCTION)
		return NULL;

	const struct function *function =
		recording_function(scene->model.recording, scene->focus.function);

	if (!function_source(function)->path)
		model_look_for_sources(&scene->model);
	return function;
}

void source_pane_draw(struct source_pane *pane, struct scene *scene, struct area area)
{
	const struct function *function = selected_function(scene);
	struct function_source source = source_of(scene, function);
	bool is_known = source.path;
	auto_free char *title =
		is_known ? xasprintf("%s:%u", source.short_path, source.line) : NULL;
	struct area inside = draw_pane_title(area, title ?: "Source");
	struct pen pen = pen_at(inside, 0);

	if (!function) {
		pen_text(&pen, STYLE_FAINT, "select a function");
		return;
	}
	if (!is_known) {
		pen_printf(&pen, STYLE_FAINT, NO_SOURCE, function_safe_title(function),
			   advice_for(scene));
		return;
	}
	if (!pane->path || strcmp(pane->path, source.path) != 0) {
		source_pane_free(pane);
		pane->path = xstrdup(source.path);
		pane->failure = read_source(pane);
	}
	if (pane->failure)
		pen_text(&pen, STYLE_FAINT, pane->failure->message);
	else if (source.line > pane->lines.count)
		pen_text(&pen, STYLE_FAINT, "the file has changed: it ends before that line");
	else
		draw_lines(pane, scene, source.line, inside);
}

/* $EDITOR may have options, so a shell reads it; the path never passes through one. */
static int run_editor(struct function_source source)
{
	auto_free char *line = xasprintf("+%u", source.line);
	auto_free char *path = xasprintf("%s%s", *source.path == '/' ? "" : "./", source.path);
	char *words[] = { "sh", "-c", "exec ${EDITOR:-vi} \"$@\"", "sh", line, path, NULL };
	int status = -1;
	pid_t pid;

	if (posix_spawn(&pid, "/bin/sh", NULL, NULL, words, environ) != 0)
		return -1;
	while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
		;
	return status;
}

void source_edit(struct scene *scene)
{
	const struct function *function = selected_function(scene);

	if (!function)
		return;
	if (!source_of(scene, function).path) {
		scene_say(scene, NO_SOURCE, function_safe_title(function), advice_for(scene));
		return;
	}
	terminal_suspend();

	int status = run_editor(source_of(scene, function));

	terminal_resume();
	if (status)
		scene_say(scene, "the editor, %s, failed; $EDITOR names it",
			  getenv("EDITOR") ?: "vi");
}
