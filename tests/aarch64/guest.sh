#!/bin/sh
# The first process of the machine that tools/boot-aarch64 starts.
export PATH=/usr/bin:/usr/sbin HOME=/root
mkdir -p /proc /sys /dev /mnt /tmp /root
mount -t proc none /proc
mount -t sysfs none /sys
mount -t devtmpfs none /dev
mkdir /dev/pts /dev/shm
mount -t devpts none /dev/pts
mount -t tmpfs none /tmp
ln -s /proc/self/fd /dev/fd
busybox ip link set lo up

# What installing the packages would have done.
echo 'root:x:0:0::/root:/bin/sh' >/etc/passwd
ln -s gcc /usr/bin/cc

# Linux's own default. Debian's forbids perf events to all but root.
echo 2 >/proc/sys/kernel/perf_event_paranoid

cd /project && busybox xargs -0 python3 -m pytest --color=no <options
echo "pytest ended with status $?"
busybox poweroff -f
