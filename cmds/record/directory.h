/* directory: makes room for a new recording, and deletes nothing but an older one. */
#pragma once

#include "trace/store_writer.h"

/* An earlier recording there becomes NAME.old. Under sudo, the new one belongs to the user. */
struct error *directory_start_recording(const char *directory, struct store_writer **out);
