// Threads allocate, throw and free. With an argument, the program also reads freed memory.
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

extern "C" __attribute__((noinline, weak)) size_t fill(int count)
{
	std::map<int, std::string> names;

	for (int i = 0; i < count; i++)
		names[i * 7919 % 1000] += std::string(i % 200, 'x');
	if (count % 2)
		throw std::length_error("odd");
	return names.size();
}

extern "C" __attribute__((noinline, weak)) int read_freed(const int *freed)
{
	return *freed;
}

static void work(size_t *total)
{
	for (int count = 100; count < 150; count++) {
		try {
			*total += fill(count);
		} catch (const std::length_error &) {
			*total += 1;
		}
	}
}

int main(int argc, char **)
{
	std::vector<size_t> totals(4);
	std::vector<std::thread> threads;

	threads.reserve(totals.size());
	for (size_t &total : totals)
		threads.emplace_back(work, &total);
	for (std::thread &thread : threads)
		thread.join();
	printf("%zu %zu\n", totals.front(), totals.back());
	fflush(stdout);
	const int *freed = std::vector<int>(10).data();
	return argc > 1 ? read_freed(freed) + 1 : 0;
}
