/* library_hint: suggests the -P for a library in which a program has spent its time. */
#pragma once

/* `store` is a descriptor of the finished recording. */
void library_hint(const char *library, int store);
