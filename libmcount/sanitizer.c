/*
 * sanitizer: AddressSanitizer's shared runtime ends a program in which another library is loaded
 * before it, unless told not to. This tells it, whatever a script has done to ASAN_OPTIONS.
 */
__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
