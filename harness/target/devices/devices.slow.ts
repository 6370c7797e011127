// Drivers are tested on the debug kernel. The tests of QEMU's side use Debian's, which needs no build.
import { chmodSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { findProgram } from '../../host/tools.js';
import { assertPassed, folderWith, runPaths, runSuite } from '../../testing/cli.js';
import { dkmsFolders } from '../../testing/dkms-packages.js';
import { example } from '../../testing/manual.js';

/** A skip would hide that a device is missing. */
function assertRan(t, run, count, notes = []) {
  assertPassed(t, run);
  t.strictSame(
    run.results.tests.map((test) => [test.status, test.notes]),
    Array(count).fill(['pass', notes]),
  );
}

const args = ['--kernel', 'prebuilt:linux-image-amd64', '--jobs', '1'];
const onDebug = ['--profile', 'debug', '--jobs', '1'];
const image = (label) => label.padEnd(2 ** 16, '\0');

t.test('the example drives edu, with an interrupt and DMA', async (t) => {
  assertRan(t, await runPaths(t, [packageFile('examples/edu/edu.yaml')]), 2);
});

t.test('the example makes, mounts, remounts and reads back a file system', async (t) => {
  assertRan(t, await runPaths(t, [packageFile('examples/ext4/suite.yaml')]), 2);
});

const everything = `
vm:
  disk: [8M, ./second.img]
  devices: [pci-testdev, virtio-net, e1000e, { name: nvme, disk: 4M }, { name: usb-storage, disk: ./stick.img }, usb-kbd, usb-serial]`;
const files = { 'second.img': image('other'), 'stick.img': image('stick') };

t.test('every device is ready at the first step, and its disk is unmounted after the last', async (t) => {
  const suite = `${everything}
modules: [${packageFile('harness/testing/emptyfs')}]
tests:
  - name: t
    steps:
      - open: { path: /dev/sda, as: stick }
      - open: { path: /dev/nvme0n1 }
      - open: { path: /dev/ttyUSB0, flags: [noctty], as: serial }
      - { write: { fd: serial, data: hello }, expect: { ret: 5 } }
      - { read: { fd: stick, count: 5 }, expect: { data: stick } }
      - { run: cd /sys/block; cat vda/size vdb/size nvme0n1/size | xargs, expect: { stdout: 16384 128 8192 } }
      - { run: head -c 5 /dev/vdb, expect: { stdout: other } }
      - run: for disk in sda nvme0n1; do echo $disk | dd of=/dev/$disk conv=fsync; dd if=/dev/$disk iflag=direct count=1 | head -1; done
        expect: { stdout: "sda\\nnvme0n1" }
      - { run: cat /sys/class/input/event*/device/name, expect: { stdout: { contains: QEMU USB Keyboard } } }
      - { run: grep -c 1b360005 /proc/bus/pci/devices, expect: { stdout: 1 } }
      - run: cd /sys/class/net; grep -h DRIVER eth0/device/uevent eth1/device/uevent | xargs
        expect: { stdout: DRIVER=virtio_net DRIVER=e1000e }
      - run: |
          ip addr add 10.0.0.1/24 dev eth0; ip link set eth0 up; ip link set eth1 up
          until [ "$(cat /sys/class/net/eth1/operstate)" = up ]; do sleep 0.1; done
          while arping -q -D -w 1 -I eth1 10.0.0.1; do :; done
          test $(cat /sys/class/net/eth0/statistics/rx_packets) -gt 0
      - run: mkdir a; mount -t emptyfs /dev/vdb a; mkdir b c; mount -t emptyfs /dev/sda b; mount -t emptyfs /dev/nvme0n1 c`;
  const run = await runSuite(t, suite, { files, args: onDebug });
  assertRan(t, run, 1);
  t.equal(readFileSync(join(run.cwd, 'stick.img'), 'utf8'), files['stick.img'], 'the image is not written to');
});

t.test("a module of the suite gets its devices before the kernel's drivers do", async (t) => {
  const suite = `${everything}
modules: [${packageFile('harness/testing/claimer')}]
tests:
  - name: t
    steps:
      - { run: "ls /sys/bus/pci/drivers/claimer /sys/bus/usb/drivers/claimer | grep -c '^[0-9]'", expect: { stdout: 2 } }
      - { run: "dmesg | grep -E 'e1000e 0000|ttyUSB'", expect: { exit: 1 } }
      - { run: ls /dev/sda /sys/class/net/eth0 }`;
  assertRan(t, await runSuite(t, suite, { files, args: onDebug }), 1);
});

t.test('a machine that is saved after its set-up keeps its plugged devices', async (t) => {
  const suite = `
vm: { devices: [virtio-net, e1000e, usb-kbd] }
tests:
  - name: round $n
    for: { n: [1, 2, 3, 4] }
    steps:
      - run: |
          cd /sys/class/net; ip link set eth0 up; ip link set eth1 up
          until [ "$(cat eth1/statistics/rx_packets)" -gt 0 ]; do arping -D -w 1 -I eth0 10.0.0.1; done
          echo 0 > /sys/bus/usb/devices/1-1/authorized; echo 1 > /sys/bus/usb/devices/1-1/authorized
          grep 'QEMU USB Keyboard' /proc/bus/input/devices`;
  assertRan(t, await runSuite(t, suite, { args: onDebug }), 4);
});

t.test('a device that QEMU lacks is named in a skip', async (t) => {
  const program = 'qemu-system-x86_64';
  const bin = folderWith(t, { [program]: `#!/bin/sh\n${findProgram(program)} "$@" | grep -v '"edu"'\n` });
  chmodSync(join(bin, program), 0o755);
  const env = { PATH: bin + delimiter + process.env.PATH };
  const run = await runSuite(t, 'vm: { devices: edu }\ntests: [{ name: t, steps: [run: ls] }]', { env, args });
  t.match(run.named('t'), { status: 'skip', message: `needs the device edu, which this ${program} lacks` });
});

const withArguments = (words, step) => `vm: { qemu: ${words} }\ntests: [{ name: t, steps: [${step}] }]`;
const bootedCold = (why) => [`booted without a snapshot, because ${why}`];

t.test('raw arguments name the snapshot', async (t) => {
  const step = '{ run: cat /proc/cpuinfo, expect: { stdout: { contains: Abacus } } }';
  assertRan(t, await runSuite(t, withArguments('[-cpu, "qemu64,model-id=Abacus"]', step)), 1);
});

t.test('a raw image is found beside the suite, and is not written to', async (t) => {
  const words = '"-drive if=none,id=x,format=raw,file=x.img -device virtio-blk-device,drive=x"';
  const step = '{ run: head -c 3 /dev/vda; echo new | dd of=/dev/vda conv=fsync, expect: { stdout: old } }';
  const folder = folderWith(t, { 'suite.yaml': withArguments(words, step), 'x.img': image('old') });
  assertRan(
    t,
    await runPaths(t, [join(folder, 'suite.yaml')], ['--profile', 'debug']),
    1,
    bootedCold('a snapshot may not hold what -drive adds'),
  );
  t.equal(readFileSync(join(folder, 'x.img'), 'utf8'), image('old'));
});

t.test('a raw device whose state QEMU would lose, or refuses to save, gets a boot', async (t) => {
  const has = (ids) => `run: grep ${ids} /proc/bus/pci/devices`;
  const lost = await runSuite(t, withArguments('-device pci-testdev', has('1b360005')), { args });
  assertRan(t, lost, 1, bootedCold('QEMU does not save the state of pci-testdev'));
  const blocked = await runSuite(t, withArguments('[-device, "nvme,serial=1"]', has('1b360010')), { args });
  t.match(blocked.named('t'), { status: 'pass', notes: [/because QEMU cannot save the machine \(.*nvme/] });
});

t.test('lm75 reads a temperature from a chip that i2c-stub imitates', async (t) => {
  const suite = example('docs/hardware.md', 'yaml', 'chip_addr');
  assertRan(t, await runSuite(t, suite, { args: onDebug }), 1);
});

t.test('v4l2-compliance runs to its end on v4l2loopback', async (t) => {
  const { v4l2loopback } = await dkmsFolders(t, ['v4l2loopback']);
  // The driver does not pass every check, and the largest frames that it allows by default do not fit in the guest.
  const suite = `
userland: { packages: [v4l-utils] }
modules: [{ path: ${v4l2loopback}, params: { max_width: 640, max_height: 480 } }]
tests:
  - name: t
    timeout: 10m
    steps:
      - { run: v4l2-compliance -d /dev/video0, expect: { exit: { max: 1 } } }`;
  const run = await runSuite(t, suite, { args: onDebug });
  assertRan(t, run, 1);
  const log = readFileSync(join(run.out, run.named('t').log), 'utf8');
  for (const check of ['VIDIOC_G/S/ENUMINPUT', 'VIDIOC_G/S/TRY_EXT_CTRLS', 'VIDIOC_REQBUFS/CREATE_BUFS/QUERYBUF'])
    t.match(log, `test ${check}: OK\n`);
  t.match(log, /Total for v4l2 loopback device .*Succeeded: [3-9]\d/);
});
