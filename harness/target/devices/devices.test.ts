import t from 'tap';
import { folderWith, kernrig, runSuite } from '../../testing/cli.js';

const tests = 'tests: [{ name: t, steps: [run: ls] }]';

t.test('lint finds the mistakes in devices, disks and raw arguments', async (t) => {
  const mistakes = {
    'devices: [e1000]': /cannot be "e1000"; did you mean "e1000e"\?/,
    'devices: [{ name: edu, disk: 1M }]': /"disk" is only for nvme and usb-storage/,
    [`devices: [${Array(9).fill('edu')}]`]: /"devices" can list at most 8/,
    'disk: [1M, 64]': /needs a unit/,
    'qemu: [-nic, user]': /cannot have "-nic user", because a guest gets no route out/,
    'qemu: --netdev tap,id=n': /no route out/,
    'qemu: -netdev hubport,id=n,type=user': /no route out/,
    'qemu: [-m, 1G]': /cannot have -m; use "vm: { memory }"/,
    'qemu: [-device edu]': /write \[-device, "edu"\]/,
    'qemu: [-device, edu,dma_mask=1]': /has "dma_mask=1" after no option; put quotes/,
  };
  const suites = Object.keys(mistakes).map((key, n) => [`${n}.yaml`, `vm:\n  ${key}\n${tests}`]);
  const good = `vm: { devices: [xhci, { name: nvme, disk: 1M, driver: false }], qemu: [-netdev, "hubport,id=n,hubid=0"] }`;
  const cwd = folderWith(t, { ...Object.fromEntries(suites), 'good.yaml': `${good}\n${tests}` });
  const { stderr, exitCode } = await kernrig(['lint', '.'], { cwd });
  t.equal(exitCode, 2);
  t.notMatch(stderr, /good\.yaml/);
  for (const [n, [key, pattern]] of Object.entries(mistakes).entries())
    t.match(
      stderr.split('\n').find((line) => line.startsWith(`${n}.yaml:2:`)),
      pattern,
      key,
    );
});

t.test("arguments that QEMU refuses are the suite's mistake", async (t) => {
  const run = await runSuite(t, `vm: { qemu: [-cpu, abacus] }\n${tests}`);
  t.equal(run.exitCode, 2);
  t.match(run.stdout + run.stderr, /QEMU refuses the suite's "vm.qemu": .*abacus/);
});
