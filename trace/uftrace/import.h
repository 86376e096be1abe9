/* import: reads uftrace's data directory into a catalog and chunks of our own. */
#pragma once

#include "trace/recording.h"

/* Fills the recording from its directory. */
struct error *uftrace_import(struct recording *recording, const struct recording_options *options);
