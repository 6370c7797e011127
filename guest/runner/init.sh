#!/bin/sh
# shellcheck shell=busybox disable=SC2154,SC1091
# The init of a kernel under test on a runner. It brings up the network and sshd, and mounts no disk. On any failure it
# reboots, which brings back the runner's own kernel.
export PATH=/bin
. /kernrig/settings

# Messages go through the kernel log, so that every console shows them.
say() {
	echo "<2>kernrig init: $*" >/dev/kmsg
}

go_back() {
	[ $# = 0 ] || say "$@"
	# A damaged kernel may hang in a driver while it shuts down.
	reboot -n -f &
	sleep 10
	echo b >/proc/sysrq-trigger
}

# Finds the network card by its MAC address or, if the runner overrides that address, by its place on the bus.
find_card() {
	for folder in /sys/class/net/*; do
		[ "$(cat "$folder/address")" != "$mac" ] || { card=${folder##*/} && return; }
	done
	for folder in /sys/class/net/*; do
		case $(readlink -f "$folder/device")/$(cat "$folder/dev_port") in
		*/"$bus/$port" | */"$bus"/virtio*/"$port") card=${folder##*/} && return ;;
		esac
	done
	return 1
}

mount -t proc proc /proc && mount -t sysfs sysfs /sys && mount -t devtmpfs devtmpfs /dev ||
	go_back "cannot mount /proc, /sys and /dev"
mkdir -p /dev/pts /dev/shm "$work"
ln -s /bin "$work/bin"
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr

mkfifo "$state/held"
{ cat "$state/held"; go_back; } &
{ sleep "$patience"; [ -e "$state/taken" ] || go_back; } &
if [ -n "$watchdog" ]; then
	[ -c /dev/watchdog ] || go_back 'there is no /dev/watchdog; add its driver to the "kconfig" of the runner'
	watchdog -T "$patience" -t $((patience / 4 + 1)) /dev/watchdog
fi

for module in /kernrig/modules/*.ko; do
	[ ! -e "$module" ] || insmod "$module"
done
tries=0
until find_card; do
	[ $((tries += 1)) -lt 20 ] || go_back "there is no network card $mac; add its driver, $driver, to the \"kconfig\" of the runner"
	sleep 1
done
hostname localhost
ip link set lo up
ip link set "$card" address "$mac" mtu "$mtu"
ip link set "$card" up
for address in $addresses; do
	ip address add "$address" dev "$card" 2>/dev/null
done
echo "$routes" | while read -r route; do
	# shellcheck disable=SC2086
	[ -z "$route" ] || ip route add $route dev "$card" 2>/dev/null
done

say "the host has yet to reach it on $card, at $addresses"
"$(readlink /kernrig/sshd)" -D -f /kernrig/sshd_config -E /dev/null
go_back "sshd has ended"
