/* machine: facts about the machine that we run on, under the keys of a recording's STORE_INFO. */
#pragma once

typedef void fact_sink(void *context, const char *key, const char *value);

/*
 * Gives cpu_online, cpu_possible, cpu_model, memory_free_kb, memory_total_kb, load, kernel,
 * hostname, distro, perf_event_paranoid and kptr_restrict, less any that cannot be read.
 */
void machine_facts(fact_sink *sink, void *context);
