/*
 * capstone_imports: what libcapstone.a needs of libc besides freestanding.h. That differs with its
 * version and with each distribution's hardening. The linker keeps only what is used.
 */
#include <stdarg.h>
#include <stdio.h>

#include "libmcount/freestanding.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

/* Capstone formats every operand as text, which nobody reads. */
int vsnprintf(char *text, size_t size, const char *format, va_list arguments)
{
	(void)format, (void)arguments;
	if (size)
		*text = '\0';
	return 0;
}

static void swap_items(uint8_t *first, uint8_t *second, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		uint8_t byte = first[i];

		first[i] = second[i];
		second[i] = byte;
	}
}

/* Capstone sorts a table of a few dozen entries, once. */
void qsort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	uint8_t *first = items;

	for (size_t i = 1; i < count; i++)
		for (uint8_t *item = first + i * size;
		     item > first && compare(item - size, item) > 0; item -= size)
			swap_items(item - size, item, size);
}

/* Its complaints must not reach the program's output. */
#undef stderr
FILE *stderr;

static int say_nothing(void)
{
	return 0;
}

#define SILENT(name) int silent_##name(void) __asm__(#name) __attribute__((alias("say_nothing")))

SILENT(puts);
SILENT(printf);
SILENT(fprintf);
SILENT(fwrite);
SILENT(__printf_chk);
SILENT(__fprintf_chk);

void __assert_fail(const char *assertion, const char *file, unsigned line, const char *function)
{
	(void)assertion, (void)file, (void)line, (void)function;
	__builtin_trap();
}

void __stack_chk_fail(void)
{
	__builtin_trap();
}

static size_t checked(size_t size, size_t room)
{
	if (size > room)
		__builtin_trap();
	return size;
}

void *__memcpy_chk(void *to, const void *from, size_t size, size_t room)
{
	return memcpy(to, from, checked(size, room));
}

void *__memmove_chk(void *to, const void *from, size_t size, size_t room)
{
	return memmove(to, from, checked(size, room));
}

void *__memset_chk(void *to, int byte, size_t size, size_t room)
{
	return memset(to, byte, checked(size, room));
}

char *__strcpy_chk(char *to, const char *from, size_t room)
{
	return memcpy(to, from, checked(strlen(from) + 1, room));
}

char *__strncpy_chk(char *to, const char *from, size_t size, size_t room)
{
	return strncpy(to, from, checked(size, room));
}

int __vsnprintf_chk(char *text, size_t size, int level, size_t room, const char *format,
		    va_list arguments)
{
	(void)level;
	return vsnprintf(text, checked(size, room), format, arguments);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
