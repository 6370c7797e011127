# shellcheck shell=busybox disable=SC2154
# Reads, changes and restores settings in /proc and /sys under $top. Lines are "PATH VALUE".

# Sets $value. Fails if the file is gone or cannot be read at present.
read_setting() {
	value=
	{ read -r value <"$top$1" || [ -n "$value" ]; } 2>/dev/null
}

show_settings() {
	cpus=$top/sys/devices/system/cpu
	for file in "$top"/proc/sys/kernel/randomize_va_space \
		"$top"/proc/irq/default_smp_affinity "$top"/proc/irq/*/smp_affinity "$top"/proc/irq/*/effective_affinity \
		"$cpus"/online "$cpus"/isolated "$cpus"/intel_pstate/no_turbo "$cpus"/cpufreq/boost \
		"$cpus"/cpu*/online "$cpus"/cpu*/cpufreq/scaling_governor "$cpus"/cpu*/topology/thread_siblings_list; do
		! read_setting "${file#"$top"}" || echo "${file#"$top"} $value"
	done
}

# Records each old value before it writes the new one, so the changes can be undone even if this is interrupted.
change_settings() {
	while read -r path wanted; do
		if read_setting "$path" && [ "$value" != "$wanted" ]; then
			echo "$path $value" >>"$state/undo"
			{ echo "$wanted" >"$top$path"; } 2>/dev/null
		fi
	done
	return 0
}

# Restores in reverse order, because an IRQ can return to a CPU only once that CPU is online. Prints the failures.
restore_settings() {
	[ -e "$state/undo" ] || return 0
	tac "$state/undo" | while read -r path old; do
		read_setting "$path" && [ "$value" = "$old" ] && continue
		[ -e "$top$path" ] || continue
		{ echo "$old" >"$top$path"; } 2>/dev/null
		read_setting "$path" && [ "$value" = "$old" ] || echo "unrestored $path is $value and was $old"
	done
	rm -f "$state/undo"
}
