/* dwarf_classes: what C++ and Rust add to a struct: how it is copied, and whether it is a text. */
#pragma once

#include "binary/dwarf/debug_info.h"
#include "binary/dwarf/type.h"

/* Whether its own methods forbid a copy bit by bit. Its members' may do so too. */
bool dwarf_class_needs_address(Dwarf_Die *class);

/* Sets `text` for the standard libraries' strings and views, and completes a declared string. */
void dwarf_class_recognise_text(Dwarf_Die *class, struct type *type);
