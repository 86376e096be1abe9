# What libmcount.so is built with on x86-64.

CPU_RUNTIME_FLAGS = -fcf-protection=full

NO_PACKED_RELOCATIONS = -Wl,-z,nopack-relative-relocs
# Capstone's objects have no marks of CET, and each linker has its own way to add them.
CET_MARKS = -Wl,-z,ibt,-z,shstk -Wl,-z,force-ibt,-z,shstk -fuse-ld=bfd+-Wl,-z,ibt,-z,shstk
CPU_RUNTIME_LINK = $(call linker_takes,$(CET_MARKS)) \
	$(call linker_takes,$(NO_PACKED_RELOCATIONS)) $(CAPSTONE)
