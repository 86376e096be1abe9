#include "views/text/cost_notice.h"

void cost_notice(const struct analysis *analysis, struct output *output)
{
	output_take_notice(output, analysis_describe_cost(analysis, analysis->losses.removed_ns));
}
