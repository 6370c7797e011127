# shellcheck shell=busybox disable=SC2154
# The lease daemon. It holds the runner while the host sends "alive" at least every $seconds, and then restores it.
trap '' HUP PIPE
trap exit TERM
if [ -p "$state/held" ]; then
	# This is a kernel under test. Its init reboots when this pipe closes.
	exec 9>"$state/held"
	: >"$state/taken"
else
	# Clean up now as well as at exit, in case the previous lease daemon was killed.
	tidy >/dev/null 9>&-
	trap 'tidy >/dev/null 2>&1 9>&-' EXIT
fi
: >"$work/$token"
echo "held $$"
# shellcheck disable=SC3045 # busybox's read has -t
while read -r -t "$seconds" word && [ "$word" = alive ]; do :; done
[ "$word" = reboot ] || exit 0

# The host also requests a clean reboot, but a damaged kernel may be unable to start a shell, or hang in shutdown.
sleep $((seconds / 2))
for key in s u b; do
	echo $key >/proc/sysrq-trigger
	sleep 2
done
