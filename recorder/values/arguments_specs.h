/* arguments_specs: the type and the place of a value that the user described, as in arg2/x32. */
#pragma once

#include "binary/dwarf/signature.h"
#include "trace/filter/spec.h"

/* Names the first register of an item that this CPU lacks. */
struct error *specs_check_registers(const struct item *item);

/*
 * The type is built in `storage`. `enumeration` is for format e, or NULL. A spec without a format
 * takes the type of the number that `signature`, which may be NULL, has in the same place.
 */
struct parameter spec_parameter(const struct arg_spec *spec, const struct type *enumeration,
				const struct signature *signature, struct type *storage);

/*
 * For a Go function, changes what spec_parameter() has given. With its `signature`, argN is its Nth
 * parameter that is no float. Without, it is the Nth register, and a string takes two.
 */
void spec_adapt_to_go(const struct arg_spec *spec, const struct signature *signature,
		      struct parameter *value);
