/* uftrace: a data directory for uftrace itself, and a word on what that cannot hold. */
#include <inttypes.h>

#include "trace/uftrace/format.h"
#include "utils/log.h"
#include "views/export/export.h"
#include "views/export/uftrace/export.h"

struct error *export_uftrace(struct export_job *job)
{
	struct uftrace_omissions omitted = {};
	struct error *err =
		uftrace_export(job->recording, &job->walk, !job->no_args, job->path, &omitted);

	if (omitted.deep_calls)
		log_notice("%" PRIu64 " calls are left out: uftrace's format ends at a depth of %d",
			   omitted.deep_calls, UFTRACE_DEPTH_LIMIT);
	if (omitted.event_fields)
		log_notice("%" PRIu64
			   " events lack their fields: uftrace 0.13 does not know their kind",
			   omitted.event_fields);
	if (omitted.values)
		log_notice("%" PRIu64
			   " calls lack their values: uftrace needs them to have the same "
			   "types in every call",
			   omitted.values);
	return err;
}
