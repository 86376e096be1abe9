#!/bin/busybox sh
# The guest's first process. It records, and sends /out to the second serial port.
# shellcheck shell=dash
/bin/busybox --install -s /bin
mkdir /proc /sys /out /tmp
mount -t proc none /proc
mount -t sysfs none /sys
mount -t devtmpfs none /dev
mount -t tracefs none /sys/kernel/tracing
cd /out || exit
top=/sys/kernel/tracing

state() {
	for file in current_tracer tracing_on trace_clock set_ftrace_pid max_graph_depth \
		options/function-fork options/funcgraph-irqs buffer_size_kb; do
		read -r value <$top/$file
		echo "$file $value"
	done
	ls $top/instances
}

record() {
	name=$1
	echo "recording $name at $(cut -d ' ' -f 1 /proc/uptime)"
	shift
	/calltrail record -d "$name" "$@" >"$name.out" 2>"$name.err"
}

# Under emulation, patching every function is slow. An instance does not inherit this list.
echo 'x64_sys_call __x64_sys_* __do_sys_get* ksys_* vfs_* *nanosleep* read_zero' >$top/set_ftrace_filter

# The kernel rounds this at the first use of the buffer.
echo 1408 >$top/buffer_size_kb

state >before
record shallow -k /prog
record deep -K 4 /prog
record filtered -K 4 -N 'read$@kernel' -F look /prog
state >after-exit

for ending in TERM KILL; do
	echo "ending by $ending"
	/calltrail record -d /tmp/data -k /prog wait >"/tmp/$ending" 2>&1 &
	while kill -0 $! && ! grep -q ready "/tmp/$ending"; do sleep 0.1; done
	state >"during-$ending"
	kill -$ending $!
	wait
	for _ in $(seq 60); do
		state >"after-$ending"
		cmp -s before "after-$ending" && break
		sleep 1
	done
done

echo 1 >$top/events/sched/sched_process_exit/enable
record shared -k /prog
cat $top/set_event >shared-events

stty -F /dev/ttyS1 raw
tar -cz . >/dev/ttyS1
poweroff -f
