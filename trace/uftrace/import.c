#include "trace/uftrace/import.h"

struct error *uftrace_import(struct recording *recording, const struct recording_options *options)
{
	(void)options;
	return error_new("%s is uftrace's data, which this version cannot read",
			 recording->directory);
}
