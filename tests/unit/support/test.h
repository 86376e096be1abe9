/* test: cmocka, and the head of a test that uses no state. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* Version 2 renames some assertions, and older ones lack the new names. */
#define CMOCKA_DISABLE_DEPRECATION_WARNINGS
#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))
