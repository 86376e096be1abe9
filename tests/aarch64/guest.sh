#!/bin/busybox sh
# The guest's first process. It attaches to each program, and prints /out in base64.
# shellcheck shell=dash
/bin/busybox --install -s /bin
mkdir /proc /sys /out /tmp
mount -t proc none /proc
mount -t sysfs none /sys
mount -t devtmpfs none /dev
cd /out || exit

await() {
	for _ in $(seq 600); do
		grep -q "$1" "$2" && break
		sleep 0.1
	done
}

for name in plain signed; do
	mkfifo /tmp/$name
	/$name /tmp/$name >$name.out &
	program=$!
	await ready $name.out
	for round in first second; do
		/calltrail record -d $name-$round -p $program -P . 2>$name-$round.err &
		recorder=$!
		until [ ! -d /proc/$recorder ] || grep -q "^traced $round" $name.out; do
			echo $round >/tmp/$name
			sleep 0.5
		done
		kill -TERM $recorder
		wait $recorder
	done
	echo quit >/tmp/$name
	wait $program
	echo "status $?" >>$name.out
done

/calltrail record -d sampled --sample=500 -P main /signed >sampled.out 2>sampled.err

echo begin-archive
tar -cz . | base64
echo end-archive
poweroff -f
