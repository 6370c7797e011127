#!/bin/sh
# debian.sh FOLDER: leaves root.tar there, a small Debian with sshd, kexec-tools, and the cloud kernel with its headers.
set -eu
cd "$1"
# shellcheck disable=SC1091
release=$(. /etc/os-release && echo "$VERSION_CODENAME")
# shellcheck disable=SC2016
mirror=$(apt-get indextargets --format '$(REPO_URI)' "Release: $release" | head -n 1)
# Its mounts stay in a namespace of their own.
unshare --mount debootstrap --variant=minbase \
	--include=openssh-server,kexec-tools,kmod,iproute2,sudo,systemd,systemd-sysv "$release" root "$mirror"

# Unpacked rather than installed: the packages would bring a compiler, which a runner must do without.
needs() { apt-cache depends "$1" | sed -n 's/^ *Depends: \(linux-\(image\|headers\|kbuild\)-[0-9].*\)/\1/p'; }
headers=$(needs linux-headers-cloud-amd64)
# shellcheck disable=SC2046
apt-get download $(needs linux-image-cloud-amd64) "$headers" $(needs "$headers")
for package in ./*.deb; do
	dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C root
done
chroot root depmod "$(ls root/lib/modules)"

rm -rf ./*.deb root/var/cache/apt/archives/*.deb root/var/lib/apt/lists root/usr/share/doc root/usr/share/locale
tar -c -f root.tar -C root .
rm -rf root
