# shellcheck shell=busybox disable=SC2154
# Adds busybox and the runner's own sshd to the initramfs in $work/boot, and checks that sshd works there. Prints its version.
set -e
boot=$work/boot
sshd=$(which sshd)

copy() {
	mkdir -p "$boot${1%/*}"
	cp -L "$1" "$boot$1"
}

cd "$boot"
# sshd needs an empty folder for privilege separation, and each distribution has its own name for it.
mkdir -p bin dev proc sys run/sshd var/run/sshd var/empty/sshd var/lib/empty usr/share/empty.sshd
mknod -m 600 dev/console c 5 1
mknod -m 666 dev/null c 1 3
mknod -m 666 dev/urandom c 1 9
cp "$work/busybox" bin/
chroot . /bin/busybox --install -s /bin
chmod 700 kernrig/init
chmod 600 kernrig/host-key

# From OpenSSH 10.4 on, the names of these settings are in mixed case.
defaults=$("$sshd" -T -f /dev/null -h kernrig/host-key | awk '{ print tolower($1), $2 }')
# The host reads the banner without logging in, for which OpenSSH 9.8 and later would soon shut it out.
case $defaults in *persourcepenalties*) echo 'PerSourcePenalties no' >>kernrig/sshd_config ;; esac

# From OpenSSH 9.8 on, sshd is several programs.
helpers=$(echo "$defaults" | awk '/^sshd[a-z]*path / { print $2 }')
for program in $sshd $helpers; do
	copy "$program"
	for library in $(ldd "$program" | grep -o '/[^ ]*'); do
		copy "$library"
		# Before version 2.34, glibc needs this library to read /etc/passwd.
		users=${library%/*}/libnss_files.so.2
		[ ! -e "$users" ] || [ -e "$boot$users" ] || copy "$users"
	done
done
[ ! -e /etc/ld.so.cache ] || copy /etc/ld.so.cache
ln -s "$sshd" kernrig/sshd

# "sshd -t" passes without the helpers. This begins a connection, which needs all of them, up to the list of host keys.
printf 'SSH-2.0-kernrig\r\n' | chroot . "$sshd" -i -e -f /kernrig/sshd_config 2>"$work/sshd.log" | cat >"$work/sshd.out"
if ! grep -q ssh-ed25519 "$work/sshd.out"; then
	echo "it accepts no connection in an initramfs: $(tail -n 2 "$work/sshd.log" | tr '\r\n' '  ')" >&2
	exit 1
fi
head -n 1 "$work/sshd.out" | sed -n 's/^SSH-2.0-OpenSSH_\([0-9.]*\).*/openssh \1/p'

find . | cpio -o -H newc >"$work/boot.cpio" 2>/dev/null
cd "$work"
rm -rf "$boot"
