#include "trace/call_cost.h"

#include <stdlib.h>

#include "utils/clock.h"

#define ORDINARY_COST_NS 30

double call_cost_of(const struct catalog *catalog)
{
	double cost = strtod(catalog_fact(catalog, CALL_COST_FACT) ?: "", NULL);

	return cost > 0 && cost < NS_PER_SECOND ? cost : 0;
}

uint64_t call_cost_stretch(uint64_t limit_ns, double cost_ns)
{
	return cost_ns > ORDINARY_COST_NS
		       ? (uint64_t)((double)limit_ns * cost_ns / ORDINARY_COST_NS)
		       : limit_ns;
}
