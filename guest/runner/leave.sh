# shellcheck shell=busybox disable=SC2154
# Shuts down the runner's own kernel cleanly. $how is "reboot", or "kexec" to start $image with $cmdline. Once the image
# is loaded this script must not be interrupted, or the runner's next reboot would start that image.
trap '' HUP PIPE
if [ "$how" = kexec ]; then
	set -- --load "$image" --initrd="$work/boot.cpio" --command-line="$cmdline"
	kexec --kexec-syscall "$@" || kexec --kexec-file-syscall "$@" || exit
	if [ -n "$watchdog" ]; then
		# SIGKILL makes the watchdog program leave the timer running. If the device is busy, it is already
		# running.
		watchdog -F -T "$patience" /dev/watchdog 2>/dev/null &
		sleep 1
		kill -KILL $! 2>/dev/null
	fi
fi
echo $(($(cut -d. -f1 /proc/uptime) + patience)) >"$state/leaving"

{
	sleep 1
	if [ -d /run/systemd/system ]; then
		systemctl "$how" && sleep "$patience"
	elif [ "$how" = reboot ]; then
		"$(PATH=${PATH#*:} which reboot)" && sleep "$patience"
	fi
	# No init system has shut down the file systems, so ask the kernel to do it.
	sync
	echo u >/proc/sysrq-trigger
	sleep 2
	[ "$how" = reboot ] || kexec --exec
	reboot -f
} </dev/null >/dev/null 2>&1 &
