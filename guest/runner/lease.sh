# shellcheck shell=sh disable=SC2154,SC2016
# Waits for the lease, receives $size bytes of busybox, and starts the lease daemon, whose script is $keeper. This runs
# in the runner's own shell. The lease is a lock that only the daemon holds, so it ends however the daemon exits.
mkdir -p "$work" && chmod 700 "$state" && exec 9>"$state/lock" || exit
if ! flock -n 9; then
	echo "busy $(cat "$state/owner")"
	flock 9 || exit
fi
# Wait while a reboot that the previous holder requested is still pending.
while [ -e "$state/leaving" ] && [ "$(cat "$state/leaving")" -gt "$(cut -d. -f1 /proc/uptime)" ]; do
	echo "busy $(cat "$state/owner")"
	sleep 2
done
echo "$owner" >"$state/owner"

# The files are on a mount that exists only in the daemon's namespace, so they vanish with the daemon. The daemon has
# its own session, so it outlives a killed kernrig or sshd and can clean up after them.
exec 3<&0
setsid unshare --mount --propagation slave sh -c '
	mount -t tmpfs -o mode=700 kernrig "$1" && mkdir "$1/bin" && echo send &&
		timeout "$2" head -c "$3" >"$1/busybox" && chmod +x "$1/busybox" &&
		"$1/busybox" --install -s "$1/bin" && PATH=$1/bin:$PATH && exec "$1/bin/sh" -c "$4"
' sh "$work" "$patience" "$size" "$keeper" <&3 3<&- &
exec 9>&-
wait $!
