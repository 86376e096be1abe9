// Eight threads compute one checksum over and over, while they allocate, throw and take signals.
// Each round must give what the first gave. SIGTERM ends it.
#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <pthread.h>
#include <stdexcept>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

#define APART __attribute__((noinline))

#ifndef HANDLER_ROUNDS
#define HANDLER_ROUNDS 1
#endif

static std::atomic<bool> stopping;
static std::atomic<uint64_t> rounds, signals_taken;

APART uint64_t mix(uint64_t x)
{
	return (x ^ x >> 29) * 0xbf58476d1ce4e5b9 + 1;
}

APART double stir(double a, double b)
{
	return a * 0.5 + b;
}

APART uint64_t allocate(uint64_t x)
{
	std::vector<uint64_t> numbers(x % 300 + 1, x);

	return mix(numbers.back() + std::to_string(x).size());
}

APART uint64_t descend(uint64_t x, int levels)
{
	if (!levels && x % 5 == 0)
		throw std::runtime_error(std::to_string(x));
	return levels ? mix(descend(allocate(x), levels - 1)) : x;
}

APART uint64_t checksum()
{
	uint64_t sum = 1;
	double real = 0;

	for (int i = 0; i < 100; i++) {
		try {
			sum = descend(sum, i % 7);
		} catch (const std::runtime_error &error) {
			sum = mix(sum + error.what()[0]);
		}
		real = stir(real, static_cast<double>(sum % 1000));
	}
	return sum + static_cast<uint64_t>(real * 1024);
}

static void on_signal(int number)
{
	uint64_t value = number;

	for (int i = 0; i < HANDLER_ROUNDS; i++)
		value = mix(value);
	signals_taken += value != 0;
	if (number == SIGTERM)
		stopping = true;
}

static void work(uint64_t expected)
{
	for (; !stopping; rounds++)
		if (checksum() != expected)
			abort();
}

int main()
{
	uint64_t expected = checksum();
	std::vector<std::thread> threads(8);

	signal(SIGUSR1, on_signal);
	signal(SIGTERM, on_signal);
	for (auto &thread : threads)
		thread = std::thread(work, expected);
	dprintf(1, "ready\n");
	for (size_t i = 0; !stopping; i++, usleep(200))
		pthread_kill(threads[i % threads.size()].native_handle(), SIGUSR1);
	for (auto &thread : threads)
		thread.join();
	printf("%lu rounds, %lu signals\n", rounds.load(), signals_taken.load());
}
