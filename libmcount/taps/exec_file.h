/* exec_file: looks at the file that an exec is about to start, or at its interpreter if it has one.
 */
#pragma once

enum exec_file {
	EXEC_FILE_UNKNOWN, /* missing, unreadable or no program */
	EXEC_FILE_DYNAMIC,
	EXEC_FILE_STATIC,
	EXEC_FILE_PRIVILEGED, /* setuid, setgid or with capabilities */
	EXEC_FILE_OTHER_CPU,
};

/* `path` is relative to `directory`, or NULL for the open file itself. */
enum exec_file exec_file_kind(int directory, const char *path);
