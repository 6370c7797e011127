# For a file system of your own, put its folder under "modules" and its mkfs under "programs".
name: ext4
profile: debug
modprobe: [ext4]
tools: [mkfs.ext4, e2fsck]
vm: { disk: 16M }
setup:
  - run: mkfs.ext4 -q /dev/vda; mount -t ext4 /dev/vda /mnt
tests:
  - name: a file is read back from the disk
    steps:
      - run: seq 20000 > numbers; mkdir /mnt/a; cp numbers /mnt/a
      - run: umount /mnt; e2fsck -fn /dev/vda; mount -t ext4 /dev/vda /mnt
      - run: cmp numbers /mnt/a/numbers
  - name: a read-only remount keeps a file and refuses a write
    steps:
      - run: echo kept > /mnt/note; mount -o remount,ro /mnt
      - { open: { path: /mnt/note, flags: [wronly] }, expect: { errno: EROFS } }
      - { run: cat /mnt/note, expect: { stdout: kept } }
