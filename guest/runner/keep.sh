# shellcheck shell=busybox disable=SC2154
# Holds a runner for as long as the host says "alive" at least every $seconds, and then puts it back as it was.
trap '' HUP PIPE
trap exit TERM
if [ -p "$state/held" ]; then
	# The kernel under test, whose init reboots when this closes.
	exec 9>"$state/held"
	: >"$state/taken"
else
	# Also now, in case the last keeper was killed.
	tidy >/dev/null 9>&-
	trap 'tidy >/dev/null 2>&1 9>&-' EXIT
fi
: >"$work/$token"
echo "held $$"
# shellcheck disable=SC3045 # busybox's read has -t
while read -r -t "$seconds" word && [ "$word" = alive ]; do :; done
[ "$word" = reboot ] || exit 0

# The host asks for a proper reboot too, but a harmed kernel may be past starting a shell, or hang on its way down.
sleep $((seconds / 2))
for key in s u b; do
	echo $key >/proc/sysrq-trigger
	sleep 2
done
