# shellcheck shell=busybox disable=SC2154
# Cleans up after a test: kills its processes, restores the settings and unloads its modules. Prints the failures.

# A test's processes are recognised by their root folder, which enter.sh has marked. In a userland, that folder has
# moved to /.kernrig.
end_test_processes() {
	for _ in 1 2 3 4 5 6 7 8 9 10; do
		found=
		for mark in /proc/[0-9]*/root/run/kernrig-test /proc/[0-9]*/root/.kernrig/run/kernrig-test; do
			[ -e "$mark" ] || continue
			found=${mark#/proc/}
			kill -KILL "${found%%/*}" 2>/dev/null
		done
		[ -n "$found" ] || return 0
		sleep 0.3
	done
	echo "stuck process ${found%%/*}"
}

# /proc/modules lists the newest module first. An exit function may never return, so the wait is limited.
unload_test_modules() {
	[ -s "$state/modules" ] || return 0
	for name in $(cut -d' ' -f1 /proc/modules | grep -xFf "$state/modules"); do
		rmmod "$name" </dev/null >/dev/null 2>&1 &
		for _ in $(seq 50); do
			[ -e "/sys/module/$name" ] && [ -e "/proc/$!" ] && sleep 0.2
		done
		[ ! -e "/sys/module/$name" ] || echo "stuck module $name"
	done
	rm -f "$state/modules"
}

tidy() {
	end_test_processes
	restore_settings
	unload_test_modules
}
