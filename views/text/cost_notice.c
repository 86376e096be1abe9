#include "views/text/cost_notice.h"

void cost_notice(const struct analysis *analysis, struct output *output)
{
	auto_free char *text = analysis_describe_cost(analysis, analysis->losses.removed_ns);

	if (text)
		output_notice(output, text);
}
