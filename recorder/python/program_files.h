/*
 * program_files: tells a Python program's own files from those of libraries.
 *
 * The program is what lies under a script's folder, but for the standard library and the installed
 * packages. With -m it is that package and the working directory. What one process of a recording
 * has shown holds for the others too, since workers of `multiprocessing` have no script.
 */
#pragma once

#include "utils/cursor.h"
#include "utils/words.h"

/* Zero knows nothing. */
struct program_files {
	struct words folders, standard_folders; /* each ends with a slash */
	struct words packages;
};

/* Takes the texts of PYTHON_TELL_START. `directory` is the process's, and may be NULL. */
void program_files_note_start(struct program_files *files, struct cursor texts,
			      const char *directory, bool is_embedded);

bool python_module_is_main(const char *module);

/* The path comes from python_full_path(), and is a name in angle brackets if there is no file. */
bool program_files_hold(struct program_files *files, const char *module, const char *path);

/* A new string, without "." and "..". Links stay as they are. */
char *python_full_path(const char *path, const char *directory) NEVER_NULL;

void program_files_free(struct program_files *files);
