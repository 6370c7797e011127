import t from 'tap';
import { architectures } from '../../base/architecture.js';
import { spinningReport } from '../../findings/stuck.js';
import { unwind } from './cpu-samples.js';

const stack = 0xffff_8000_8300_0000n;
const code = (offset) => 0xffff_8000_8000_0000n + BigInt(offset);
const [masked, open] = [0x3c5n, 0x6000_0005n];

// What arch/arm64/kernel/entry.S leaves on the stack: the words from pstate to the record, and the record itself.
const layouts = {
  'Linux 6.12': { between: 4, record: [stack + 0x800n, code(0x500), 0n, 0n] },
  'Linux 7.3': { between: 3, record: [0n, 0n, 2n] },
};

for (const [release, { between, record }] of Object.entries(layouts)) {
  t.test(`a CPU that serves an interrupt is unwound to the code that it stopped, on ${release}`, async (t) => {
    const memory = new Map();
    const put = (address, words) => words.map((word, index) => memory.set(address + BigInt(8 * index), word));
    const exception = stack + 0x400n;
    const saved = [stack + 0x800n, code(0x600), exception + BigInt(8 * record.length), code(0x500), open];
    put(stack + 0x100n, [exception, code(0x200)]);
    put(exception - BigInt(8 * (between + saved.length)), saved);
    put(exception, record);
    put(stack + 0x800n, [stack + 0x900n, code(0x700)]);
    const read = async (address, count) =>
      Array.from({ length: count }, (_, index) => memory.get(address + BigInt(8 * index)) ?? 0n);
    const registers = { counter: code(0x100), link: code(0x180), frame: stack + 0x100n, status: masked };
    t.strictSame(await unwind(registers, architectures.arm64.qemu.registers, read), [
      { counter: code(0x100), link: code(0x180), callers: [code(0x200)], interruptsOff: true },
      { counter: code(0x500), link: code(0x600), callers: [code(0x700)], interruptsOff: false },
    ]);
  });
}

t.test('of CPUs seen from outside, an idle one is never blamed', async (t) => {
  const cpu = (interruptsOff, ...frames) => ({ cpu: 1, name: 'CPU 1', lines: [], frames, interruptsOff });
  const idle = cpu(true, { symbol: 'cpu_do_idle' }, { symbol: 'do_idle' });
  const inModule = { symbol: 'spin_write', module: 'faults' };
  const title = (cpus, own) => spinningReport(cpus, { own, preempted: [], busy: [{ cpu: 1, dead: true }] })?.title;
  t.equal(title([idle], [7]), undefined);
  t.equal(title([idle, cpu(false, inModule)], []), 'endless loop in spin_write');
  t.equal(title([idle, cpu(true, inModule)], []), 'dead CPU in spin_write');
  t.equal(title([cpu(false, { symbol: 'busy' })], []), undefined, 'kernel code may be at its usual work');
  t.equal(title([cpu(false, { symbol: 'busy' })], [7]), 'endless loop in busy', 'unless a task is known to be stuck');
});
