#!/bin/sh
# disk.sh ROOT.TAR FOLDER [NEWER]: leaves there the disk of a stand-in, its kernel, and the keys that reach it. With the
# root of a NEWER Debian, the disk has that one's programs and libraries, and keeps its own settings and kernel.
set -eu
cd "$2"
mkdir root
tar -x -f "$1" -C root
cp root/boot/vmlinuz-* vmlinuz
cp root/etc/ssh/ssh_host_ed25519_key.pub host-key.pub
ssh-keygen -q -t ed25519 -N '' -f key

# A user who gets root from sudo, and whose login prints something.
chroot root useradd --create-home --shell /bin/bash --password '*' tester
echo 'tester ALL=(ALL) NOPASSWD: ALL' >root/etc/sudoers.d/tester
echo 'echo Welcome' >root/home/tester/.bashrc
for home in root/root root/home/tester; do
	mkdir -p $home/.ssh
	cp key.pub $home/.ssh/authorized_keys
done
echo stand-in >root/etc/hostname
echo '127.0.0.1 localhost stand-in' >root/etc/hosts

cat >root/usr/local/sbin/network <<'END'
#!/bin/sh
modprobe vmxnet3
ip link set lo up
ip link set eth0 up
ip address add 10.0.2.15/24 dev eth0
ip route add default via 10.0.2.2
END
cat >root/etc/systemd/system/network.service <<'END'
[Service]
ExecStart=/usr/local/sbin/network
[Install]
WantedBy=multi-user.target
END
chroot root systemctl --quiet enable network.service
chroot root systemctl --quiet mask serial-getty@ttyS0.service getty.target

# Under emulation systemd is most of a boot, so most tests do without it.
cat >root/usr/local/sbin/quick-init <<'END'
#!/bin/sh
export PATH=/usr/local/sbin:/usr/sbin:/usr/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t tmpfs -o noexec tmpfs /run
mkdir /run/sshd /dev/pts /dev/shm
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
network
setsid /usr/sbin/sshd -D -E /dev/null
END
chmod +x root/usr/local/sbin/*

if [ $# = 3 ]; then
	mv root/usr old
	cp -a "$3/usr" root/
	(cd old && cp -al --parents local src lib/modules lib/linux-kbuild-* ../root/usr/)
	rm -rf old
	chroot root ldconfig
fi

mke2fs -q -t ext4 -d root disk 1G
rm -rf root
