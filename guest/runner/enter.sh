# shellcheck shell=busybox disable=SC2154
# Starts the agent in a new root that resembles a guest's: the $initramfs, with the runner's /dev, /proc and /sys. It
# runs in its own mount namespace, so the root and every file that a test creates vanish with the test. The file
# $userland, if there is one, is what the host will mount a userland from.
set -e
mkdir -p "$work/test"
mount -t tmpfs -o mode=755 kernrig "$work/test"
cd "$work/test"
cpio -i -d <"$initramfs" 2>/dev/null
mkdir -p proc sys
: >run/kernrig-test
mount -o rbind /proc proc
mount -o bind /sys sys
mount -o bind /dev dev
mount -t devpts devpts dev/pts 2>/dev/null || :
mount -t tmpfs tmpfs dev/shm 2>/dev/null || :
mount -t debugfs debugfs sys/kernel/debug 2>/dev/null || :
mount -t tracefs tracefs sys/kernel/tracing 2>/dev/null || :
# Only the kernel may write to the console, because its text is the evidence if the machine dies.
for console in dev/console dev/ttyS*; do
	[ ! -c "$console" ] || mount -o bind /dev/null "$console"
done
if [ -n "$userland" ]; then
	mkdir userland
	: >userland/source
	mount -o bind "$userland" userland/source
fi
echo $$ >"$work/agent"
[ -z "$mask" ] || taskset -p "$mask" $$ >/dev/null
umask 022
# After a plain chroot, the kernel would refuse to make user namespaces.
mount -o move . /
exec env -i HOME=/root PATH=/usr/local/bin:/bin "$work/bin/chroot" . /bin/sh -c "cd /tmp && exec /init $arguments"
