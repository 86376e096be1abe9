/*
 * import: converts uftrace's data directory into a catalog and chunks of our own format.
 *
 * It trusts nothing in the files, and never changes them. It also sets the recording's conventions.
 * Only recording_open() calls it.
 */
#pragma once

#include "trace/recording.h"

/* Fills the recording from its directory. */
struct error *uftrace_import(struct recording *recording, const struct recording_options *options);
