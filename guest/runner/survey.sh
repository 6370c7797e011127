# shellcheck shell=sh
# Prints facts about the runner, one per line. It runs in the runner's own shell and changes nothing. The arguments are
# the words of SSH_CONNECTION.
echo "address ${3-}"
echo "port ${4-}"
echo "user ${SUDO_USER:-$(id -un)}"
echo "release $(uname -r)"
echo "machine $(uname -m)"
echo "version $(cat /proc/version)"
echo "boot $(cat /proc/sys/kernel/random/boot_id)"
echo "cmdline $(cat /proc/cmdline)"
echo "online $(cat /sys/devices/system/cpu/online)"
sed -n '/^model name/ { s/^[^:]*: */processor /p; q; }' /proc/cpuinfo

# A hypervisor can hide its CPU flag, so check the firmware's DMI strings too.
if grep -qw hypervisor /proc/cpuinfo || [ -s /sys/hypervisor/type ] ||
	grep -qsE 'QEMU|KVM|VMware|VirtualBox|Bochs|Virtual Machine' /sys/class/dmi/id/sys_vendor /sys/class/dmi/id/product_name; then
	echo "virtual yes"
fi
[ -e /sys/kernel/kexec_loaded ] || [ -e /sys/kernel/kexec/loaded ] || echo "kexec its kernel was built without kexec"
! grep -qs 1 /proc/sys/kernel/kexec_load_disabled || echo "kexec the sysctl kernel.kexec_load_disabled is set"
! grep -qs '\[[ic]' /sys/kernel/security/lockdown || echo "kexec its kernel is locked down, as Secure Boot does"
[ ! -c /dev/watchdog ] || echo "watchdog yes"
[ ! -e "/lib/modules/$(uname -r)/build/Module.symvers" ] || echo "headers yes"

missing=
for program in flock head kexec ldd mount nsenter setsid sshd tar timeout unshare; do
	command -v $program >/dev/null || missing="$missing $program"
done
echo "missing$missing"
