# shellcheck shell=busybox disable=SC2154
# Describes the interface that has $address, so that the kernel under test can configure it the same way.
card=$(ip -o address | awk -v address="${address%\%*}" 'index($4, address "/") == 1 { print $2; exit }')
echo "card $card"
device=/sys/class/net/$card/device
[ -n "$card" ] && [ -e "$device" ] || exit 0
echo "mac $(cat "/sys/class/net/$card/address")"
echo "mtu $(cat "/sys/class/net/$card/mtu")"
echo "port $(cat "/sys/class/net/$card/dev_port")"
echo "bus $(readlink -f "$device" | sed 's,/virtio[0-9]*$,,; s,.*/,,')"
echo "driver $(basename "$(readlink "$device/driver")")"
# The card's driver may need that of its bus, as virtio_net needs virtio_pci.
parent=$(readlink -f "$device")
while [ "$parent" != /sys ]; do
	for link in "$parent/driver/module" "$parent/driver"; do
		[ ! -L "$link" ] || { echo "module $(basename "$(readlink "$link")")" && break; }
	done
	parent=${parent%/*}
done
ip -o address show dev "$card" | awk '{ print "address", $4 }'
{ ip -4 route show dev "$card"; ip -6 route show dev "$card"; } 2>/dev/null | sed 's/^/route /'
