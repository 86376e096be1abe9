"""The mouse, sizes, character sets and colour, and how the TUI starts and ends."""

import os
import random
import re
import signal

import pytest

from support.output import mentions
from support.process import is_running, wait_until
from support.programs import CHAIN, LOOP
from support.staged import stage
from support.terminal import Terminal
from support.tracer import CALLTRAIL

COLOR = re.compile(r"\x1b\[[\d;]*[34][0-8][;m]")


def test_the_mouse_selects_folds_scrolls_and_chooses_views(tui, shop):
    terminal = tui(shop)
    for button, x, y, selected in [
        ("left", 40, 4, "▸ load"), ("left", 40, 4, "▾ load"), ("wheel down", 40, 4, "tidy"),
        ("wheel up", 40, 4, "load"), ("left", 42, 0, "^60.000 us 20.000 us 1 .* load"),
        ("left", 28, 1, " 100 .* compare"), ("left", 33, 0, "^▏compare$"),
        ("left", 60, 3, "^▏work$"), ("left", 12, 0, "^▏work$"), ("left", 3, 5, "^▏load$"),
    ]:
        terminal.mouse(button, x, y)
        terminal.expect_selection(selected)
    terminal.mouse("wheel up", 79, 5)
    terminal.wait_for("▏400 us +▏500 us +▏600 us +▏700 us")


def test_the_screen_follows_the_size_of_the_terminal(tui, shop):
    terminal = tui(shop)
    terminal.press("u 2")
    terminal.resize(120, 10)
    terminal.wait_for(r"\A.{110}shop.data\n.*\n.*▏700 us\n(.*\n){6}.{113}q quit\n\Z")


@pytest.mark.parametrize("seed", [1, 2])
def test_no_keys_at_any_size_break_it(tui, shop, seed):
    chance = random.Random(seed)
    keys = "Up Down Left Right PgUp PgDn Home End Enter Tab BTab BSpace".split() + list(
        "123456bgmSRzlnpucCeE+-0[]<>sfoHvh")
    terminal = tui(shop)
    terminal.type("/o\r")
    for size in [(1, 1), (10, 3), (30, 5), (80, 24), (300, 80), (2, 40), (80, 24)]:
        terminal.resize(*size)
        terminal.press(" ".join(chance.choices(keys, k=150)))
    terminal.press("1 q")
    assert terminal.status() == 0


def test_wide_characters_take_two_columns_and_controls_stay_text(tui):
    terminal = tui(stage(
        f'thread 1 t\n  茶を淹れる("{"茶" * 30}") 1us\n  ring\x07\x1b[2J("\x1b[31m") 1us'))
    terminal.wait_for(f'^  1.000 us  50% ████         茶を淹れる\\("{"茶" * 19}…$')
    terminal.wait_for(re.escape(r'ring\x07\x1b[2J("\x1b[31m")'))
    terminal.type("/淹れ\r")
    terminal.expect_selection("淹れ")


def test_without_utf8_everything_is_ascii(tui, shop):
    terminal = tui(shop, env={"LC_ALL": "C"})
    terminal.wait_for(re.escape("500.000 us  83% #######  |   | | + compare x100"))
    for key, title in zip("2345", ["Timeline", "Graph", "Flame", "Report"]):
        terminal.press(f"{key} H")
        terminal.wait_for(rf"{title}\](.*\n)+.*compare")
        assert terminal.screen().isascii()


@pytest.mark.parametrize("options, env, has_color", [
    ([], {}, True), ([], {"NO_COLOR": 1}, False), (["--color=no"], {}, False),
    (["--color=yes"], {"NO_COLOR": 1}, True), ([], {"TERM": "vt100"}, False),
])
def test_colour_is_used_unless_refused(tui, shop, options, env, has_color):
    terminal = tui(shop, *options, env=env)
    terminal.press("4")
    terminal.expect_selection("▏compare")
    assert bool(COLOR.search(terminal.styled())) == has_color


EVERY_VIEW = "1 2 3 4 5 6 G g R r I m b O o H / n > N < P : Esc v h ? q Up Down j k PgUp PgDn End"


@pytest.mark.parametrize("view, own_keys, lacks", [
    ("1", "Home z Enter c e C E p u l i", "+"), ("2", "Enter + - 0 [ ] p z i", "E"),
    ("3", "Enter c e C E s f S", "i"), ("4", "Enter + - 0 S", "c"), ("5", "Enter s f", "l"),
    ("6", "[ ]", "s"), ("g", "Enter s f", "+"), ("b", "Enter", "f"),
])
def test_the_help_of_a_view_fits_one_screen_and_escape_leaves_it(tui, shop, view, own_keys, lacks):
    terminal = tui(shop)
    terminal.press(f"{view} ?")
    terminal.wait_for(" m +function's slowest call")
    lines = terminal.screen().splitlines()[1:-1]
    keys = {key for line in lines for half in (line[:40], line[40:]) if half.startswith(" ")
            for key in half[:15].split()}
    assert keys >= {*EVERY_VIEW.split(), *own_keys.split()} and lacks not in keys
    assert "…" not in terminal.screen() and all(line[39:40] in " " for line in lines)
    terminal.press("Escape")
    terminal.wait_until_gone("slowest call\n|Help")


def test_quitting_restores_the_terminal(tui, shop):
    terminal = tui(shop)
    terminal.press("q")
    assert terminal.status() == 0
    assert "Calls" not in terminal.screen()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGABRT])
def test_a_signal_restores_the_terminal(tui, shop, number):
    terminal = tui(shop)
    os.kill(terminal.pid, number)
    assert terminal.status() == 128 + number


@pytest.mark.parametrize("hangup", ["--default-signal=HUP", "--ignore-signal=HUP"])
def test_it_ends_when_its_terminal_goes_away(shop, hangup):
    with Terminal("env", hangup, CALLTRAIL, "tui", "-d", shop.path) as terminal:
        terminal.wait_for("q quit")
        pid = terminal.pid
    wait_until(lambda: not is_running(pid), "the end of the TUI")


def test_without_a_terminal_it_names_the_other_commands(calltrail, shop):
    result = calltrail("tui", "-d", shop.path)
    assert result.status == 1 and result.stdout == ""
    assert mentions(result.stderr, "needs a terminal", "replay")


@pytest.mark.parametrize("words, env, message", [
    (["-d", "absent"], {}, "absent does not exist"), (["-f", "totl"], {}, "total"),
    (["-d", "shop.data"], {"TERM": "dumb"}, "cannot draw on a terminal of type 'dumb'"),
])
def test_a_failure_to_start_is_left_on_the_screen(shop, words, env, message):
    with Terminal(CALLTRAIL, "tui", *words, env=env) as terminal:
        assert terminal.status() == 1
        assert message in terminal.screen()


def test_a_recording_that_is_cut_short_says_so_at_all_times(tui, shop):
    file = shop.path / "trace.ct"
    file.write_bytes(file.read_bytes()[:-300])
    terminal = tui(shop)
    terminal.wait_for("later calls are\\s+missing")
    terminal.press("5")
    terminal.wait_for(r"Report\].* cut short shop.data")


def test_damage_is_never_shown_as_calls(tui, shop):
    file = shop.path / "trace.ct"
    data = bytearray(file.read_bytes())
    data[[match.start() for match in re.finditer(b"chnk", data)][3] + 120] ^= 1
    file.write_bytes(data)
    terminal = tui(shop)
    terminal.wait_for("damaged shop.data")
    terminal.wait_for("50 records are lost")
    terminal.press("2 0 3 4 q")
    assert terminal.status() == 1


def test_it_opens_a_recording_of_uftrace(tui, plain_cc, uftrace):
    terminal = tui(uftrace.record("--no-sched", plain_cc(CHAIN, "-pg", "-g")))
    terminal.type("/^b$\r")
    terminal.wait_for("› main › a$")
    terminal.press("o")
    terminal.wait_for(r"3▸ KEEP void b\(void\)")
    terminal.press("g")
    terminal.wait_for(r"Callers of b ×1\n.* a ×1\n.* main ×1\n.*Called by b ×1\n.* puts ×1")


def test_without_times_everything_goes_by_counts(tui, plain_cc, calltrail):
    terminal = tui(calltrail.record("--clock=none", "--no-libcall", plain_cc(LOOP), 99))
    for keys, shown in [
        ("1", r"^ +99% \S+ +▸ leaf ×99$"), ("2", "the timeline needs times"),
        ("Tab", r"most calls first\n(.*\n)+ 99% .* leaf ×99$"), ("H", "the histogram needs times"),
        ("4", "^leaf  99 calls with those below, 99.0% of all"),
        ("5", r"^ +Calls▾Share +Function\n +99 +99% .* leaf$"), ("m", "slowest call needs times"),
    ]:
        terminal.press(keys)
        terminal.wait_for(shown)
        assert not re.search(r"\d [um]s\b", terminal.screen())


def test_a_culled_function_is_marked_in_every_view(tui, plain_cc, calltrail):
    terminal = tui(calltrail.record("--cull", "--no-event", plain_cc(LOOP), 3000000))
    terminal.wait_for("partial")
    terminal.type("/leaf\r")
    terminal.expect_selection(r"leaf \[culled\]$")
    for key in "13452g":
        terminal.press(key)
        terminal.wait_for(rf"\[({key} |Function)(.*\n)+.*leaf \[culled\]")
