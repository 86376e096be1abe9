/*
 * call_sites: finds the places that can only call a Python function, from 3.12 on.
 *
 * To hear of built-ins, we must hear of every call instruction, which costs as much again as the
 * call's own two events. A place need not be heard if it calls a global that a `def` has bound.
 * The globals are then watched, in case that name gets another kind of value.
 */
#pragma once

#include "libmcount/python/functions.h"

/* `on_change` must have every place reported again. */
void python_sites_start(void (*on_change)(void));
void python_sites_stop(void);

/* For a new interpreter. */
void python_sites_prepare(void);

/* The thread is about to call `callee`, a Python function, at this offset in the caller's code. */
bool python_site_is_settled(struct python_function *caller, size_t offset,
			    struct py_object *callee);
