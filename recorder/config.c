#include "recorder/config.h"

const char *const recording_clock_names[] = {
	"mono", "mono_raw", "boot", "realtime", "none", NULL
};

clockid_t recording_clock_id(enum recording_clock clock)
{
	static const clockid_t ids[] = { CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW, CLOCK_BOOTTIME,
					 CLOCK_REALTIME, CLOCK_MONOTONIC };

	return ids[clock];
}
