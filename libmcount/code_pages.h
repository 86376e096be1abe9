/*
 * code_pages: memory for code, which is writable or executable and never both.
 *
 * Failures are negative errnos. Any thread may seal and install; the rest is for the one that
 * loads modules.
 */
#pragma once

#include "utils/base.h"

struct code_span {
	uint64_t start, end;
};

/* Writable memory that can jump to all of `code` and address all of its `module`, or NULL. */
void *code_pages_near(struct code_span code, struct code_span module, size_t size);

long code_pages_seal(void *code, size_t size);

/* Seals memory from kernel_allocate(), and moves it over what lies at `address`, or frees it. */
long code_pages_install(void *code, size_t size, uint64_t address);

/* Makes a module's code writable. No thread may run it until it is closed with `protection`. */
long code_pages_open(uint64_t start, uint64_t end, int protection);
void code_pages_close(uint64_t start, uint64_t end, int protection);
