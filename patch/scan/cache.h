/*
 * cache: keeps the surveys of large modules in $XDG_CACHE_HOME/calltrail, or ~/.cache/calltrail.
 *
 * An entry serves only the build of calltrail that wrote it, and only a file with the same build
 * id, size and time, and as many symbols. Any failure just means that there is no entry.
 */
#pragma once

#include "patch/scan/survey.h"

bool survey_cache_load(const struct elf_file *file, size_t symbol_count, struct survey *out);
void survey_cache_store(const struct elf_file *file, size_t symbol_count,
			const struct survey *survey);
