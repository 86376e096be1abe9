#include "trace/call_cost.h"

#include <stdlib.h>

#include "utils/clock.h"

#define ORDINARY_COST_NS 30

/* `make bench` holds the correction to this. */
#define ERROR_PERCENT 15
#define LEAST_ERROR_NS (15 * NS_PER_US)

struct call_cost call_cost_from(double ns, double inner_ns)
{
	if (!(ns > 0 && ns < NS_PER_MS))
		return (struct call_cost){};
	inner_ns = inner_ns > 0 && inner_ns <= ns ? inner_ns : ns / 2;
	return (struct call_cost){ (uint32_t)(inner_ns * (1 << COST_BITS)),
				   (uint32_t)((ns - inner_ns) * (1 << COST_BITS)) };
}

struct call_cost call_cost_of(const struct catalog *catalog)
{
	return call_cost_from(strtod(catalog_fact(catalog, CALL_COST_FACT) ?: "", NULL),
			      strtod(catalog_fact(catalog, INNER_COST_FACT) ?: "", NULL));
}

bool call_cost_hides(uint64_t figure, uint64_t removed)
{
	uint64_t error = removed / 100 * ERROR_PERCENT;

	return figure < error && error >= LEAST_ERROR_NS;
}

uint64_t call_cost_stretch(uint64_t limit_ns, double cost_ns)
{
	return cost_ns > ORDINARY_COST_NS
		       ? (uint64_t)((double)limit_ns * cost_ns / ORDINARY_COST_NS)
		       : limit_ns;
}
