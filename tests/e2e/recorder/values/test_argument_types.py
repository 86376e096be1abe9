"""Values follow their DWARF types, in C, C++ and Rust, optimised or not."""

import re
import textwrap

import pytest

from support.compiler import CPU, Compiler
from support.process import run
from support.values import calls_of

BUILDS = ["gcc -O0", "gcc -O2", "clang -O0", "clang -O2"]


@pytest.fixture
def build(tmp_path):
    def build(how, source, *flags, cxx=False):
        compiler, *options = how.split()
        if cxx:
            compiler = {"gcc": "g++", "clang": "clang++"}[compiler]
        return Compiler(tmp_path)(source, "-g", *options, *flags, cxx=cxx, compiler=compiler)
    return build


def expected_in(source):
    """A source says what to expect in comments that begin with `//=`."""
    return re.findall(r"//= (.*)", source)


def expect_calls(trace, source):
    expected = expected_in(source)
    assert calls_of(trace, *(call.split("(")[0] for call in expected)) == expected


C_KINDS = r"""
    #include "hazard.h"
    #include <stdbool.h>
    enum suit { CLUBS, HEARTS = 5, SPADES, JOKER = -1 };
    typedef enum { READ = 1, WRITE = 2, RUN = 4 } rights;
    typedef struct { int x, y; } point;
    struct shape {
        char name[8]; const char *note; point corner; struct shape *next; short sides[3];
        unsigned flag : 1; int tilt : 5; union { int whole; char *never_read; };
    };
    struct large { char text[2000]; long after[9]; };
    struct shape origin = { "square", "a note", { 1, 2 }, &origin, { 3, 4, 5 }, 1, -3, { 9 } };
    int tally[4];
    #define FN(type, name, result, ...) KEEP type name(__VA_ARGS__) { leaf(0); return result; }
    FN(int, ints, c, signed char a, short b, int c, unsigned d, unsigned long e, bool f, long g)
    FN(char, letter, c - 32, char c, const char *s, unsigned char *bytes)
    FN(enum suit, enums, JOKER, enum suit s, rights r)
    FN(point, mirror, ((point){ p.y, p.x }), point p)
    FN(point *, visit, 0, const struct shape *s, point *wild)
    FN(struct large, copy, *l, int before, struct large *l)
    FN(void *, pointers, p, void *p, u64 (*f)(u64), void *none)
    FN(__int128, huge, -x, __int128 x)
    FN(_Complex long double, turn, z, _Complex float z, long double scale)
    KEEP void nothing(void) { leaf(0); NO_TAIL_CALL(); }
    KEEP int varying(int n, ...) { leaf(0); return n; }
    int main(void)
    {
        ints(-1, -300, -200000, 4000000000u, -1, true, -7);
        //= ints(-1, -300, -200000, 4000000000, 18446744073709551615, true, -7) = -200000
        letter('q', "text", 0); //= letter('q', "text", 0) = 'Q'
        enums(HEARTS, READ | RUN); //= enums(HEARTS, RUN|READ) = JOKER
        mirror((point){ 1, -2 }); //= mirror(point{x=1, y=-2}) = point{x=-2, y=1}
        visit(&origin, (point *)16); //= visit(&SHAPE, <0x10>) = 0
        copy(7, &(struct large){ "long", { 1 } }); //= copy(7, &LARGE) = LARGE
        pointers(tally + 1, leaf, 0); //= pointers(&tally+0x4, &leaf, 0) = &tally+0x4
        huge((__int128)1 << 64); //= huge(18446744073709551616) = -18446744073709551616
        turn(1.5, 2); //= turn({1.500000, 0.000000}, 2.000000) = {1.500000, 0.000000}
        nothing(); //= nothing()
        varying(2, 3, 4); //= varying(2) = 2
    }
""".replace("SHAPE", 'shape{name="square", note="a note", corner=point{...}, next=&origin, '
            "sides={3, 4, 5}, flag=1, tilt=-3, {whole=9, never_read=0x9}}"
            ).replace("LARGE", 'large{text="long", after={1, 0, 0, 0, 0, 0, 0, 0, ...}}')


@pytest.mark.parametrize("how", [
    *BUILDS, "gcc -O2 -gdwarf-4", "clang -O0 -gdwarf-4", "gcc -O1 -gsplit-dwarf", "gcc -O0 -gz",
    "gcc -O0 -fdebug-types-section", "gcc -O2 -flto", "gcc -O1 -pg", "gcc -O0 -no-pie -fno-pic",
])
def test_c_values(build, calltrail, how):
    expect_calls(calltrail.record("-a", build(how, C_KINDS)), C_KINDS)


def test_a_spec_without_a_format_takes_a_declared_number(build, calltrail):
    trace = calltrail.record(
        "-A", "ints@arg3,arg4,arg5/d", "-R", "ints@retval", "-A", "letter@arg2",
        "-A", "enums@arg1/e:suit,arg2/e:rights", build("gcc -O0", C_KINDS))
    assert calls_of(trace, "ints", "letter", "enums") == [
        "ints(-200000, 4000000000, -1) = -200000", "letter(ADDR)", "enums(HEARTS, RUN|READ)"]


def test_a_condition_knows_the_declared_size(build, calltrail):
    trace = calltrail.record("-F", "ints@if:arg3==-200000", "-F", "letter@if:arg1==0",
                             build("gcc -O0", C_KINDS))
    assert calls_of(trace, "ints", "letter") == ["ints()"]


CXX_KINDS = r"""
    #include <string>
    #include <string_view>
    #include <memory>
    #define FN(type, name, result, ...) __attribute__((noinline, weak)) type name(__VA_ARGS__) \
        { asm volatile("nop; nop; nop; nop; nop"); return result; }
    struct Base { int id; };
    struct Person : Base { std::string name; static int count; };
    struct Owner { int fd; ~Owner() { asm volatile(""); } };
    struct Plain { int fd; Plain(int fd) : fd(fd) {} Plain(const Plain &) = default; };
    struct Empty {};
    enum class Level : unsigned char { Low, High = 200 };
    struct Counter {
        long total = 5;
        virtual ~Counter() {}
        FN(long, add, total += by, int by)
    };
    FN(std::string, greet, "hello, " + who, std::string who, int times)
    FN(size_t, measure, s.size() + v.size(), const std::string &s, std::string_view v)
    FN(int, identify, p.id, const Person &p, const std::string *none)
    FN(Owner, pass, Owner{ o.fd + p.fd + n }, Owner o, Plain p, Empty e, int n)
    FN(Level, rate, l, long (Counter::*method)(int), std::nullptr_t, Level l)
    FN(int, own, n, std::unique_ptr<int> p, int n)
    template <class... T> FN(long, sum, (values + ...), T... values)
    int main()
    {
        greet("you", 2); //= greet("you"s, 2) = "hello, you"s
        measure(std::string("longer than the\0 short form is", 30), std::string_view("viewed", 4));
        //= measure("longer than the\0 short form is"s, "view") = 34
        identify(Person{ { 7 }, "Ada" }, nullptr); //= identify(&Person{id=7, name="Ada"s}, 0) = 7
        pass({ 1 }, 2, {}, 3); //= pass(Owner{fd=1}, Plain{fd=2}, Empty{}, 3) = Owner{fd=6}
        rate(&Counter::add, nullptr, Level::High); //= rate({...}, 0, High) = High
        Counter().add(2); //= Counter::add(&Counter{total=5}, 2) = 7
        volatile long used = sum(1, 2L, short(3)); //= sum(1, 2, 3) = 6
        own(nullptr, 4);
    }
"""


@pytest.mark.parametrize("how", [*BUILDS, "gcc -O0 -gdwarf-4", "clang -O1 -stdlib=libc++",
                                 "gcc -O1 -D_GLIBCXX_USE_CXX11_ABI=0"])
def test_cxx_values(build, calltrail, how):
    trace = calltrail.record("-a", "-U", "^std::", build(how, CXX_KINDS, "-std=c++17", cxx=True))
    # The old std::string keeps its length apart, so its text ends at a NUL.
    old_abi = CXX_KINDS.replace(r'\0 short form is"s', '"s')
    expect_calls(trace, old_abi if "ABI=0" in how else CXX_KINDS)
    assert re.fullmatch(r"own\(unique_ptr<.*, 4\) = 4", *calls_of(trace, "own"))


def test_the_format_for_std_string(build, calltrail):
    program = build("gcc -O0", CXX_KINDS, "-std=c++17", "-g0", cxx=True)
    first = {"x86_64": "arg2", "aarch64": "arg1"}[CPU]  # after the result's address, or beside it
    trace = calltrail.record("-A", f"greet@{first}/S", "-R", "greet@retval/S",
                             "-A", "identify@arg2/S", program)
    assert calls_of(trace, "greet", "identify") == [
        'greet("you"s) = "hello, you"s', 'identify("NULL")']


OPTIMISED = """
    #include "hazard.h"
    #define LOCAL static __attribute__((noinline))
    struct pair { long unused, used; };
    volatile long sink;
    LOCAL long scale(int unused, long x, int factor, const char *why)
    {
        sink = strlen(why + sink % 1);
        return leaf(x) % 1 + x * factor;
    }
    LOCAL long pick(const struct pair *p, long x) { sink = x; return p->used * 1001 + x; }
    LOCAL long ignored(long x) { sink = x; sink = x; return x * 1001; }
    LOCAL long bump(long x) { x++; sink = x; sink = x; return x * 1001; }
    int main(int argc, char **argv)
    {
        struct pair pair = { argc, argc + 1 };

        sink = scale(argc + 10, argc + 4, 3, "why") + scale(argc + 20, argc + 5, 3, "why");
        sink = pick(&pair, argc + 6);
        ignored(argc + 7);
        sink = bump(argc + 8);
    }
"""


@pytest.mark.parametrize("how", ["gcc -O3", "gcc -O3 -gdwarf-4", "clang -O3"])
def test_what_the_optimiser_removed_is_a_question_mark(build, calltrail, how):
    trace = calltrail.record("-a", build(how, OPTIMISED))
    calls = [re.sub(r"\.[a-z.0-9]+\(", "(", call) for call in calls_of(trace)]
    scale, _, pick, ignored, bump = [call for call in calls
                                     if re.match("scale|pick|ignored|bump", call)]
    assert scale in ('scale(?, 5, 3, "why") = 15', "scale(?, 5, 3, ?) = 15")
    assert pick == "pick(?, 7) = 2009"
    assert ignored == "ignored(8) = ?"
    assert bump == "bump(9) = 10010"


@pytest.mark.parametrize("how", BUILDS)
def test_other_conventions(build, calltrail, how):
    source = """
        #include "hazard.h"
        KEEP __attribute__((ms_abi)) long windows(long a, double b, long c) { return a * b + c; }
        KEEP double old_style(x, n) float x; short n; { return x * n * 1001; }
        int main(void)
        {
            windows(1, 2, 3); //= windows(1, 2.000000, 3) = 5
            old_style(0.5, 2); //= old_style(0.500000, 2) = 1001.000000
        }
    """
    expect_calls(calltrail.record("-a", build(how, source, "-w")), source)


def test_a_library_call_takes_its_types_from_the_library(tmp_path, calltrail):
    cc = Compiler(tmp_path)
    source = "struct size { int w, h; }; int area(struct size s)"
    library = cc.library(source + " { return s.w * s.h; }", "-g", name="libarea.so")
    program = cc(source + "; int main() { return area((struct size){ 2, -3 }) != -6; }", library)
    assert calls_of(calltrail.record("-a", program), "area") == ["area(size{w=2, h=-3}) = -6"]


RUST_KINDS = r"""
    #![allow(unused)]
    use std::hint::black_box as keep;
    #[derive(Clone, Copy)] pub struct Point { x: i32, y: i32 }
    #[derive(Clone, Copy)] #[repr(C)] pub struct CPoint { x: i32, y: i32 }
    pub struct Person { name: String, age: u8 }
    #[derive(Clone, Copy)] pub enum Colour { Red, Green }
    #[inline(never)] fn ints(a: i8, b: i32, c: u64, d: bool) -> i32 { keep((a, c, d)); keep(b) }
    #[inline(never)] fn tail(text: &str, n: usize) -> &str { keep(&text[n..]) }
    #[inline(never)] fn reals(a: f32, n: i32, b: f64) -> f64 { keep(a as f64 * b + n as f64) }
    #[inline(never)] fn mirror(p: Point) -> Point { keep(Point { x: p.y, y: p.x }) }
    #[inline(never)] fn age(p: &Person, c: Colour, l: char) -> u8 { keep((p, c, l)); p.age }
    #[inline(never)] fn after(o: Option<u32>, n: u32) -> u32 { keep(o); keep(n) }
    #[inline(never)] extern "C" fn c_side(p: CPoint, n: i32) -> i32 { keep(p); keep(n) }
    #[inline(never)] fn shout(text: &String) -> String { text.to_uppercase() }
    fn main() {
        keep(ints(keep(-1), keep(-200000), keep(1 << 40), keep(true)));
        //= prog::ints(-1, -200000, 1099511627776, true) = -200000
        keep(tail(keep("héllo"), keep(3))); //= prog::tail("héllo", 3) = "llo"
        keep(reals(keep(1.5), keep(3), keep(2.0)));
        //= prog::reals(1.500000, 3, 2.000000) = 6.000000
        keep(mirror(keep(Point { x: 1, y: 2 })));
        //= prog::mirror(Point{x=1, y=2}) = Point{x=2, y=1}
        let ada = Person { name: "Ada".into(), age: 36 };
        keep(age(keep(&ada), keep(Colour::Green), keep('x')));
        //= prog::age(&Person{name="Ada", age=36}, Green, 'x') = 36
        keep(after(keep(Some(1)), keep(9))); //= prog::after(Option<u32>{...}, 9) = 9
        keep(c_side(keep(CPoint { x: 1, y: 2 }), keep(3)));
        //= prog::c_side(CPoint{x=1, y=2}, 3) = 3
        keep(shout(keep(&ada.name))); //= prog::shout("Ada") = "ADA"
    }
"""


@pytest.mark.parametrize("level", ["0", "2"])
def test_rust_values(tmp_path, calltrail, level):
    (tmp_path / "prog.rs").write_text(textwrap.dedent(RUST_KINDS))
    run("rustc", "-g", "-C", f"opt-level={level}", "prog.rs").checked()
    trace = calltrail.record("-a", "-P", "^prog::", "./prog")
    expected = expected_in(RUST_KINDS)
    calls = calls_of(trace, *(call.split("(")[0] for call in expected))
    # Optimised, rustc gives a few small values no location.
    assert "".join(calls).count("?") <= (4 if level == "2" else 0)
    for call, wanted in zip(calls, expected, strict=True):
        assert re.fullmatch(re.escape(call).replace(r"\?", r'(\w+|"\w+")'), wanted)
