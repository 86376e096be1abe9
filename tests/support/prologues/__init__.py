"""Random functions in assembly: a module for each CPU.

Each has random_body(), and RUNNER, which calls `subject` with `state` in the registers and stores
them back. `state` is 15 registers, the last of which counts the turns of loops, then the flags
and one vector. HELPER counts its calls in `helper_calls`.
"""
