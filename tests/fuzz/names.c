/* The input is a symbol. It is demangled, and what is shown of it must hold no control character.
 */
#include "binary/names/demangle.h"
#include "fuzz.h"
#include "utils/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_free char *symbol = xstrndup((const char *)data, size);

	for (enum demangle_style style = DEMANGLE_SIMPLE; style <= DEMANGLE_FULL; style++) {
		auto_free char *name = demangle(symbol, style);
		auto_free char *label = text_escaped(name ?: symbol);
		auto_vec struct bytes json = {};

		text_add_json(&json, name ?: symbol);
		text_add(&json, label);
		vec_for_each(byte, &json)
			if (*byte < ' ')
				abort();
	}
	return 0;
}
