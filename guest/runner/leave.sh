# shellcheck shell=busybox disable=SC2154
# Takes the runner's own kernel down in good order. $how is reboot, or kexec into $image with $cmdline.
# Once the kernel is loaded nothing may stop this, or the runner's next reboot would start it.
trap '' HUP PIPE
if [ "$how" = kexec ]; then
	set -- --load "$image" --initrd="$work/boot.cpio" --command-line="$cmdline"
	kexec --kexec-syscall "$@" || kexec --kexec-file-syscall "$@" || exit
	if [ -n "$watchdog" ]; then
		# Killed rather than ended, it leaves the timer running. A watchdog that is busy is running already.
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
	# No init has seen to the file systems, so the kernel does.
	sync
	echo u >/proc/sysrq-trigger
	sleep 2
	[ "$how" = reboot ] || kexec --exec
	reboot -f
} </dev/null >/dev/null 2>&1 &
