/* C++ names are simplified as uftrace does it; Rust names are as rustc writes them. */
#include "binary/names/demangle.h"
#include "utils/text.h"

#include "tests/unit/support/test.h"

static void expect(enum demangle_style style, const char *mangled, const char *shown)
{
	auto_free char *name = demangle(mangled, style);

	assert_string_equal(name ?: mangled, shown);
}

TEST(simple_names_lose_parameters_and_template_arguments)
{
	static const char *const names[][2] = {
		{ "_ZN2ns5Class6methodEi", "ns::Class::method" },
		{ "_ZNSt6vectorIiSaIiEE9push_backEOi", "std::vector::push_back" },
		{ "_ZNSt6vectorIiSaIiEED2Ev", "std::vector::~vector" },
		{ "_ZN12_GLOBAL__N_11AC2Ev", "_GLOBAL__N_1::A::A" },
		{ "_Znwm", "operator new" },
		{ "_ZdaPv", "operator delete[]" },
		{ "_ZNSolsEi", "std::basic_ostream::operator<<" },
		{ "_ZN1AcviEv", "A::operator(cast)" },
		{ "_ZZ4mainENKUliE0_clEi", "main::$_1::operator()" },
		{ "_Z4nameB5cxx11v", "name::cxx11" },
		{ "_ZThn8_N1D1gEv", "D::g" },
		{ "_Z5scalei.constprop.0", "scale" },
		{ "_ZTV1D", "__vtable__D" },
		{ "_GLOBAL__sub_I__Z2tlB5cxx11", "_GLOBAL__sub_I_tl::cxx11" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		expect(DEMANGLE_SIMPLE, names[i][0], names[i][1]);
}

TEST(the_other_styles_keep_all_or_change_nothing)
{
	expect(DEMANGLE_FULL, "_ZNK2ns5Class6methodEiPKc",
	       "ns::Class::method(int, char const*) const");
	expect(DEMANGLE_NONE, "_ZN2ns5Class6methodEi", "_ZN2ns5Class6methodEi");
}

TEST(rust_names_of_both_manglings_lose_their_hash)
{
	expect(DEMANGLE_SIMPLE, "_ZN3std2rt10lang_start17ha86af84d9cc65291E",
	       "std::rt::lang_start");
	expect(DEMANGLE_SIMPLE,
	       "_ZN42_$LT$$RF$T$u20$as$u20$core..fmt..Debug$GT$3fmt17hd337d4f35b7ba485E",
	       "<&T as core::fmt::Debug>::fmt");
	expect(DEMANGLE_SIMPLE, "_RINvCs1234_4demo4swapmEB2_", "demo::swap");
	expect(DEMANGLE_FULL, "_RINvCs1234_4demo4swapmEB2_", "demo::swap::<u32>");
}

TEST(what_is_not_mangled_stands)
{
	static const char *const names[] = { "", "main", "i", "_Z", "_R", "_ZN3ab", "_Z999x" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_null(demangle(names[i], DEMANGLE_SIMPLE));
}

TEST(a_name_nested_without_end_does_not_exhaust_the_stack)
{
	auto_vec struct bytes name = {};

	text_add(&name, "_Z1f");
	text_repeat(&name, 'P', 1 << 20);
	text_add(&name, "i");
	assert_null(demangle(text_string(&name), DEMANGLE_FULL));
}

/* Each template has the one before it twice as its arguments. */
TEST(a_name_that_doubles_its_text_again_and_again_is_shown_bare)
{
	static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
	auto_vec struct bytes name = {};

	text_add(&name, "_Z1f1AIiiE");
	for (size_t i = 0; digits[i]; i++) {
		text_printf(&name, "S_IS%c_S%c_E", digits[i], digits[i]);

		auto_free char *text = demangle(text_string(&name), DEMANGLE_FULL);

		if (i < 8)
			assert_true(text && strchr(text, '<'));
		if (i > 16)
			assert_string_equal(text, "f");
	}
	expect(DEMANGLE_SIMPLE, text_string(&name), "f");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(simple_names_lose_parameters_and_template_arguments),
		cmocka_unit_test(the_other_styles_keep_all_or_change_nothing),
		cmocka_unit_test(rust_names_of_both_manglings_lose_their_hash),
		cmocka_unit_test(what_is_not_mangled_stands),
		cmocka_unit_test(a_name_nested_without_end_does_not_exhaust_the_stack),
		cmocka_unit_test(a_name_that_doubles_its_text_again_and_again_is_shown_bare),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
