// Stackless coroutines: the compiler splits the body into functions that are resumed by pointer.
// calls: advance=42 leaf=40
// nests: main>advance advance>leaf
// flags: -std=c++20
// gccflags: -fcoroutines
#include "hazard.h"
#include <coroutine>

struct Generator {
	struct promise_type {
		u64 value;
		Generator get_return_object() { return { Handle::from_promise(*this) }; }
		std::suspend_always initial_suspend() { return {}; }
		std::suspend_always final_suspend() noexcept { return {}; }
		std::suspend_always yield_value(u64 x) { return value = x, std::suspend_always{}; }
		void return_void() {}
		void unhandled_exception() { abort(); }
	};
	using Handle = std::coroutine_handle<promise_type>;
	Handle handle;
};

static Generator sequence(u64 x)
{
	for (int i = 0; i < 20; i++)
		co_yield x = leaf(x);
}

KEEP bool advance(Generator &generator)
{
	generator.handle.resume();
	return !generator.handle.done();
}

int main()
{
	Generator a = sequence(1), b = sequence(2);
	while (advance(a) + advance(b))
		printf("%lu %lu\n", a.handle.promise().value, b.handle.promise().value);
	a.handle.destroy();
	b.handle.destroy();
}
