/* convention: where a value of a type is passed or returned, by the rules of C, C++, Rust and Go.
 */
#pragma once

#include "arch/abi.h"
#include "binary/dwarf/type.h"

/* Starts as zero. After a type that is not known well enough, every argument is nowhere. */
struct convention {
	struct abi_call call;
	bool is_lost;
};

/* The result comes first, since it may take an argument's register. */
struct place convention_result(struct convention *convention, const struct type *type);
struct place convention_argument(struct convention *convention, const struct type *type);

/* Rust promises nothing. This covers only the shapes that its compilers have all treated alike. */
struct place convention_rust_result(const struct type *type);

/* Go's arguments take these in their order. Then `generals` and `vectors` start anew for results.
 */
struct place convention_go_value(struct convention *convention, const struct type *type);
