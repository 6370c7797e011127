#!/bin/busybox sh
# The init of the machine in nested-kvm.ts. It makes the host's files its root, under a layer that is thrown away, and
# runs the script in the one folder that it shares for writing.
set -e
/bin/busybox --install -s /bin
mkdir /proc /lower /layer /new
mount -t proc proc /proc
for module in /modules/*; do
	insmod "$module"
done

options=trans=virtio,version=9p2000.L,msize=512000
mount -t 9p -o "$options,ro,cache=loose" host /lower
mount -t tmpfs -o size=80%,huge=within_size layer /layer
mkdir /layer/upper /layer/work
mount -t overlay -o lowerdir=/lower,upperdir=/layer/upper,workdir=/layer/work root /new
mount -t proc proc /new/proc
mount -t sysfs sysfs /new/sys
mount -t devtmpfs dev /new/dev
mkdir /new/dev/pts /new/dev/shm
mount -t devpts devpts /new/dev/pts
ln -s /proc/self/fd /new/dev/fd
ip link set lo up

shared=$(cat /shared)
mount -t 9p -o "$options,cache=mmap" writable "/new$shared"
# When init ends, the kernel panics and QEMU exits.
exec switch_root /new /bin/sh "$shared/script"
