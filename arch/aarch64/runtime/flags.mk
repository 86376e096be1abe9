# What libmcount.so is built with on aarch64. It needs no capstone.

CPU_RUNTIME_FLAGS = -mbranch-protection=standard -mno-outline-atomics
CPU_RUNTIME_LINK =
