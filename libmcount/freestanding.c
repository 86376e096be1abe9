#include "libmcount/freestanding.h"

#include "libmcount/kernel.h"
#include "libmcount/own_memory.h"

/* Parameters are named for readers, not as in libc's headers. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

#define HEAP_STEP (256 << 10)
#define HEAP_HEADER 16 /* holds the size */

typedef uint64_t unaligned_word __attribute__((aligned(1), may_alias));

void *memmove(void *to, const void *from, size_t size)
{
	uint8_t *out = to;
	const uint8_t *in = from;

	if ((size_t)(out - in) < size) {
		while (size--)
			out[size] = in[size];
		return to;
	}
	for (; size >= 8; size -= 8, in += 8, out += 8)
		*(unaligned_word *)out = *(const unaligned_word *)in;
	while (size--)
		*out++ = *in++;
	return to;
}

void *memcpy(void *to, const void *from, size_t size) __attribute__((alias("memmove")));

void *memset(void *to, int byte, size_t size)
{
	uint8_t *out = to;

	for (; size >= 8; size -= 8, out += 8)
		*(unaligned_word *)out = (uint8_t)byte * 0x0101010101010101ULL;
	while (size--)
		*out++ = (uint8_t)byte;
	return to;
}

int memcmp(const void *first, const void *second, size_t size)
{
	const uint8_t *a = first, *b = second;

	for (size_t i = 0; i < size; i++)
		if (a[i] != b[i])
			return a[i] - b[i];
	return 0;
}

size_t strlen(const char *text)
{
	return text_length(text, SIZE_MAX);
}

int strncmp(const char *first, const char *second, size_t limit)
{
	return memcmp(first, second, MIN(text_length(first, limit) + 1, limit));
}

int strcmp(const char *first, const char *second)
{
	return memcmp(first, second, strlen(first) + 1);
}

char *strcpy(char *to, const char *from)
{
	return memmove(to, from, strlen(from) + 1);
}

char *strncpy(char *to, const char *from, size_t size)
{
	size_t length = text_length(from, size);

	memset(to + length, 0, size - length);
	return memmove(to, from, length);
}

void *malloc(size_t size)
{
	static uint8_t *next;
	static size_t left;
	size_t wanted = align_up(size, HEAP_HEADER) + HEAP_HEADER;

	if (!next || wanted > left) {
		size_t step = MAX(wanted, HEAP_STEP);
		uint8_t *fresh = kernel_allocate(step);

		if (!fresh)
			return NULL;
		own_memory_add(fresh, step);
		next = fresh;
		left = step;
	}

	uint8_t *memory = next + HEAP_HEADER;

	*(size_t *)next = size;
	next += wanted;
	left -= wanted;
	return memory;
}

void *calloc(size_t count, size_t size)
{
	return malloc(count * size);
}

void *realloc(void *old, size_t size)
{
	void *memory = malloc(size);

	if (memory && old)
		memmove(memory, old, MIN(size, *(size_t *)((uint64_t)old - HEAP_HEADER)));
	return memory;
}

void free(void *memory)
{
	(void)memory;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
