/* python_requests: answers a process's messages about Python (wire/python.h). */
#pragma once

#include "recorder/python/python_functions.h"

void python_requests_answer(struct python_functions *functions, struct module_files *files,
			    const struct block_header *header, struct cursor request,
			    struct bytes *reply);

/* For each module that has been planned. Says so if it holds a Python that cannot be traced. */
void python_note_module(const struct module_file *module, struct notices *notices);

/* The module of its Python, if that can be traced; or NULL. */
struct module_file *python_of_image(const struct image *image);
