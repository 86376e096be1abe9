#include "views/tui/terminal.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#include "utils/text.h"

#define ESCAPE_DELAY_MS 25
#define DEFAULT_COLOR (-1)

struct look {
	short foreground, background;
	attr_t with_color, without_color;
};

static const struct look looks[STYLE_FIRST_BOX] = {
	[STYLE_PLAIN] = { DEFAULT_COLOR, DEFAULT_COLOR, A_NORMAL, A_NORMAL },
	[STYLE_FAINT] = { DEFAULT_COLOR, DEFAULT_COLOR, A_DIM, A_DIM },
	[STYLE_STRONG] = { DEFAULT_COLOR, DEFAULT_COLOR, A_BOLD, A_BOLD },
	[STYLE_HEADING] = { COLOR_CYAN, DEFAULT_COLOR, A_BOLD, A_BOLD },
	[STYLE_BAND] = { COLOR_WHITE, COLOR_BLUE, A_NORMAL, A_NORMAL },
	[STYLE_CHOSEN] = { DEFAULT_COLOR, DEFAULT_COLOR, A_REVERSE, A_REVERSE },
	[STYLE_MATCH] = { COLOR_BLACK, COLOR_YELLOW, A_NORMAL, A_BOLD | A_UNDERLINE },
	[STYLE_WARNING] = { COLOR_RED, DEFAULT_COLOR, A_BOLD, A_BOLD },
	[STYLE_VALUE] = { COLOR_CYAN, DEFAULT_COLOR, A_NORMAL, A_NORMAL },
	[STYLE_RED] = { COLOR_RED, DEFAULT_COLOR, A_NORMAL, A_NORMAL },
	[STYLE_GREEN] = { COLOR_GREEN, DEFAULT_COLOR, A_NORMAL, A_NORMAL },
	[STYLE_BLUE] = { COLOR_BLUE, DEFAULT_COLOR, A_NORMAL, A_NORMAL },
	[STYLE_YELLOW] = { COLOR_YELLOW, DEFAULT_COLOR, A_NORMAL, A_NORMAL },
	[STYLE_MAGENTA] = { COLOR_MAGENTA, DEFAULT_COLOR, A_NORMAL, A_NORMAL },
	[STYLE_CYAN] = { COLOR_CYAN, DEFAULT_COLOR, A_NORMAL, A_NORMAL },
	[STYLE_WAITING] = { COLOR_BLUE, DEFAULT_COLOR, A_BOLD, A_DIM },
	[STYLE_WAITING_BOX] = { COLOR_WHITE, COLOR_BLUE, A_NORMAL, A_DIM },
};

static const int ending_signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
static const int crash_signals[] = { SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV };

static SCREEN *screen;
static attr_t attributes[STYLE_COUNT];
static bool is_unicode, has_color;
static int cursor_x, cursor_y;
/* The signal handler sets it; terminal_read() and terminal_close() read it. */
static volatile sig_atomic_t ending_signal;

static void note_signal(int number)
{
	ending_signal = number;
}

static void restore(void)
{
	if (screen && !isendwin())
		endwin();
}

static void restore_and_crash(int number)
{
	restore();
	raise(number);
}

static void catch_signals(const int *numbers, size_t count, void (*handler)(int), int flags)
{
	for (size_t i = 0; i < count; i++) {
		struct sigaction old;

		sigaction(numbers[i], NULL, &old);
		if (old.sa_handler == SIG_DFL)
			sigaction(numbers[i],
				  &(struct sigaction){ .sa_handler = handler, .sa_flags = flags },
				  NULL);
	}
}

static struct look look_of(int style)
{
	static const short many[] = { 215, 150, 209, 222, 183, 115, 217, 186, 229, 180, 157, 218 };
	static const short few[] = { COLOR_YELLOW, COLOR_GREEN, COLOR_CYAN, COLOR_MAGENTA };
	size_t box = (size_t)(style - STYLE_FIRST_BOX);

	if (style == STYLE_WAITING && COLORS >= 256)
		return (struct look){ 33, DEFAULT_COLOR, A_NORMAL, A_DIM };
	if (style < STYLE_FIRST_BOX)
		return looks[style];
	if (COLORS >= 256)
		return (struct look){ 16, many[box % ARRAY_SIZE(many)], A_NORMAL, A_NORMAL };
	return (struct look){ COLOR_BLACK, few[box % ARRAY_SIZE(few)], A_NORMAL, A_NORMAL };
}

static void choose_styles(bool wants_color)
{
	has_color = wants_color && has_colors() && start_color() == OK &&
		    use_default_colors() == OK && COLOR_PAIRS > STYLE_COUNT;
	for (int style = 0; style < STYLE_COUNT; style++) {
		struct look look = look_of(style);

		attributes[style] = look.without_color;
		if (!has_color)
			continue;
		init_pair((short)(style + 1), look.foreground, look.background);
		attributes[style] = look.with_color | COLOR_PAIR(style + 1);
	}
}

bool terminal_is_attached(void)
{
	return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
}

/* "make bundle" ships the descriptions of common terminals, for a system that has none. */
static SCREEN *open_with_bundled_terminfo(void)
{
	auto_free char *self = realpath("/proc/self/exe", NULL);

	if (!self || getenv("TERMINFO"))
		return NULL;

	auto_free char *folder =
		xasprintf("%.*s../share/terminfo", (int)(path_base(self) - self), self);

	setenv("TERMINFO", folder, true);

	SCREEN *opened = newterm(NULL, stdout, stdin);

	unsetenv("TERMINFO");
	return opened;
}

struct error *terminal_open(bool wants_color)
{
	setlocale(LC_CTYPE, "");
	is_unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
	catch_signals(ending_signals, ARRAY_SIZE(ending_signals), note_signal, 0);
	catch_signals(crash_signals, ARRAY_SIZE(crash_signals), restore_and_crash, SA_RESETHAND);
	screen = newterm(NULL, stdout, stdin) ?: open_with_bundled_terminfo();
	if (!screen || !tigetstr("cup")) {
		restore();
		return error_new(
			"cannot draw on a terminal of type '%s'; set TERM, to xterm for one",
			getenv("TERM") ?: "");
	}
	atexit(restore);
	cbreak();
	noecho();
	nodelay(stdscr, TRUE);
	keypad(stdscr, TRUE);
	set_escdelay(ESCAPE_DELAY_MS);
	mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
	mouseinterval(0);
	choose_styles(wants_color);
	return NULL;
}

int terminal_close(void)
{
	restore();
	return ending_signal;
}

void terminal_suspend(void)
{
	endwin();
}

void terminal_resume(void)
{
	/* A Ctrl-C was meant for the other program. */
	if (ending_signal == SIGINT || ending_signal == SIGQUIT)
		ending_signal = 0;
	clearok(curscr, TRUE);
	refresh();
}

int terminal_width(void)
{
	return COLS;
}

int terminal_height(void)
{
	return LINES;
}

bool terminal_is_unicode(void)
{
	return is_unicode;
}

bool terminal_has_color(void)
{
	return has_color;
}

static struct input read_mouse(void)
{
	MEVENT event;

	if (getmouse(&event) != OK)
		return (struct input){};
	if (event.bstate & BUTTON4_PRESSED)
		return (struct input){ INPUT_WHEEL_UP, event.x, event.y };
	if (event.bstate & BUTTON5_PRESSED)
		return (struct input){ INPUT_WHEEL_DOWN, event.x, event.y };
	return (struct input){ event.bstate & BUTTON1_PRESSED ? INPUT_CLICK : INPUT_NONE, event.x,
			       event.y };
}

static struct input translate(int status, wint_t code)
{
	static const int special_keys[][2] = {
		{ KEY_UP, INPUT_UP },         { KEY_DOWN, INPUT_DOWN },
		{ KEY_LEFT, INPUT_LEFT },     { KEY_RIGHT, INPUT_RIGHT },
		{ KEY_PPAGE, INPUT_PAGE_UP }, { KEY_NPAGE, INPUT_PAGE_DOWN },
		{ KEY_HOME, INPUT_HOME },     { KEY_END, INPUT_END },
		{ KEY_DC, INPUT_DELETE },     { KEY_BACKSPACE, INPUT_BACKSPACE },
		{ KEY_BTAB, INPUT_BACK_TAB }, { KEY_ENTER, INPUT_ENTER },
		{ KEY_RESIZE, INPUT_RESIZE },
	};

	if (status == OK)
		return (struct input){ .key = code == '\b' ? INPUT_BACKSPACE : (int)code };
	if (code == KEY_MOUSE)
		return read_mouse();
	for (size_t i = 0; i < ARRAY_SIZE(special_keys); i++) {
		if (special_keys[i][0] == (int)code)
			return (struct input){ .key = special_keys[i][1] };
	}
	return (struct input){};
}

/* Signals are held from the last look at their effects until the wait, so that none is missed. */
struct input terminal_read(int timeout_ms)
{
	struct timespec timeout = { timeout_ms / 1000, timeout_ms % 1000 * 1000000L };
	struct pollfd keyboard = { .fd = STDIN_FILENO, .events = POLLIN };
	sigset_t held, before;
	wint_t code = 0;

	sigemptyset(&held);
	sigaddset(&held, SIGWINCH);
	for (size_t i = 0; i < ARRAY_SIZE(ending_signals); i++)
		sigaddset(&held, ending_signals[i]);
	pthread_sigmask(SIG_BLOCK, &held, &before);

	int status = get_wch(&code);

	if (status == ERR && !ending_signal) {
		ppoll(&keyboard, 1, timeout_ms < 0 ? NULL : &timeout, &before);
		status = get_wch(&code);
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (ending_signal || (keyboard.revents & (POLLHUP | POLLERR | POLLNVAL)))
		return (struct input){ .key = INPUT_CLOSED };
	return status == ERR ? (struct input){} : translate(status, code);
}

void terminal_erase(void)
{
	erase();
	cursor_x = -1;
}

void terminal_put(int x, int y, uint32_t character, enum style style)
{
	wchar_t wide = (wchar_t)character;

	attrset(attributes[style]);
	mvaddnwstr(y, x, &wide, 1);
}

void terminal_place_cursor(int x, int y)
{
	cursor_x = x;
	cursor_y = y;
}

void terminal_show(void)
{
	curs_set(cursor_x >= 0);
	move(cursor_x >= 0 ? cursor_y : 0, MAX(cursor_x, 0));
	refresh();
}
