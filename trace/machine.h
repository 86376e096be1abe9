/*
 * machine: reads facts about this machine, under the keys that STORE_INFO entries use.
 *
 * The recorder stores them, and `info --system` prints them.
 */
#pragma once

typedef void fact_sink(void *context, const char *key, const char *value);

/*
 * Gives cpu_online, cpu_possible, cpu_model, memory_free_kb, memory_total_kb, load, kernel,
 * hostname, distro, perf_event_paranoid and kptr_restrict, less any that cannot be read.
 */
void machine_facts(fact_sink *sink, void *context);
