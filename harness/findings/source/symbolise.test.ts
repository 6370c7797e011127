import { readFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { parseFrames } from '../frames.js';
import { parseKmemleak } from '../kmemleak.js';
import type { ModuleSymbols, RawFrame, Report, Symbols } from '../report.js';
import { readSymbolTable } from './binutils.js';
import { symbolise } from './symbolise.js';

// A small kernel and two modules, from the host's real compiler.
const moduleSource = (name: string, padding: string): string => `#include "helper.h"
void other(void);
int ${name}_write(void)
{
	${padding}
	helper();
	return 1;
}
__attribute__((section(".init.text"))) int ${name}_init(void)
{
	${padding} other();
	grab();
	return 0;
}
`;
const root = t.testdir({
  linux: {
    include: {
      'helper.h': 'void grab(void);\nstatic inline __attribute__((always_inline)) void helper(void)\n{\n\tgrab();\n}\n',
    },
    'core.c': 'void dump_stack(void) {}\nvoid grab(void)\n{\n\tdump_stack();\n}\nvoid _start(void) { grab(); }\n',
  },
  'one 模組': { 'one.c': moduleSource('one', '') },
  two: { 'two.c': moduleSource('two', 'other(); other(); other();') },
});
const linux = join(root, 'linux');
const vmlinux = join(linux, 'vmlinux');
await execa('gcc', ['-g1', '-nostdlib', '-static', '-o', vmlinux, 'core.c'], { cwd: linux });

async function build(name: string, folder: string): Promise<ModuleSymbols> {
  const dir = join(root, folder);
  await execa('gcc', ['-g', '-c', `-I${join(linux, 'include')}`, '-o', `${name}.ko`, `${name}.c`], { cwd: dir });
  return { name, file: join(dir, `${name}.ko`), sourceDir: dir, buildDir: dir, loads: [] };
}
const [one, two] = [await build('one', 'one 模組'), await build('two', 'two')];
const symbols: Symbols = {
  vmlinux,
  kernelDirs: [linux],
  readKernelSource: (path) => readFile(join(linux, path), 'utf8'),
  modules: [one, two],
};

/** The frame that the kernel would print for the last call in a function. */
async function lastCall(file: string, symbol: string, module?: string): Promise<RawFrame & { offset: number }> {
  const { stdout } = await execa('objdump', [`--disassemble=${symbol}`, '--no-show-raw-insn', file]);
  const after = [...stdout.matchAll(/\t(?:call|bl)\s.*\n *([0-9a-f]+):/g)].at(-1)?.[1];
  const [entry] = (await readSymbolTable(file)).functions.get(symbol) ?? [];
  return { symbol, offset: Number(BigInt(`0x${after}`) - (entry?.value ?? 0n)), size: entry?.size, module };
}

const report = (frames: RawFrame[], more: Partial<Report> = {}): Report => ({
  ...{ kind: 'warning', title: 'title', text: 'text', index: 0, frames, fatal: false },
  ...more,
});
const grab = await lastCall(vmlinux, 'grab');
const write = await lastCall(one.file, 'one_write', 'one');
const init = await lastCall(one.file, 'one_init', 'one');
const base = 0xffffffffa0006000n;

t.test("the place is the module's own line, not the header inlined into it", async (t) => {
  t.strictSame(await symbolise(report([{ symbol: 'dump_stack', offset: 1 }, grab, write]), symbols), {
    kind: 'warning',
    title: 'title',
    report: 'text',
    path: relative('.', join(one.sourceDir, 'one.c')),
    file: 'one.c',
    line: 6,
    source: 'helper();',
    stack: [
      { function: 'grab', file: 'core.c', line: 4 },
      { function: 'helper', module: 'one', file: 'include/helper.h', line: 4 },
      { function: 'one_write', module: 'one', file: 'one.c', line: 6 },
    ],
  });
});

t.test('with no module on the stack, the place is the first kernel frame that is not machinery', async (t) => {
  const finding = await symbolise(report([{ symbol: 'dump_stack', offset: 1 }, grab]), symbols);
  t.has(finding, { file: 'core.c', line: 4, source: 'dump_stack();' });
});

t.test('init code is placed in its own section', async (t) => {
  t.has(await symbolise(report([init]), symbols), { file: 'one.c', line: 12, source: 'grab();' });
});

t.test('the first instruction of a function is placed on its name', async (t) => {
  const entry = { symbol: 'one_init', offset: 0, module: 'one', exact: true };
  t.match(await symbolise(report([entry]), symbols), { line: 9, source: /one_init\(void\)/ });
});

t.test('a place that the report names is found, as a relative or an absolute path', async (t) => {
  for (const file of ['two.c', './two.c', join(two.buildDir, 'two.c')]) {
    const finding = await symbolise(report([], { location: { file, line: 6, module: 'two' } }), symbols);
    t.has(finding, { file: 'two.c', line: 6, source: 'helper();' }, file);
  }
  const inKernel = report([write], { location: { file: 'core.c', line: 4 } });
  t.has(await symbolise(inKernel, symbols), { file: 'one.c' }, 'the module that called it comes first');
});

t.test('after unload', async (t) => {
  const loaded = (...modules: ModuleSymbols[]): Symbols => ({
    ...symbols,
    modules: modules.map((module) => ({ ...module, loads: [{ '.init.text': base }] })),
  });
  const address = base + BigInt(init.offset);
  const place = { file: 'one.c', line: 12 };
  t.has(await symbolise(report([{ address }]), loaded(one)), place, 'the recorded sections place an address');
  t.has(await symbolise(report([grab, { address }]), loaded(two, one)), place, 'the call tells two tenants apart');
  t.has(await symbolise(report([grab, { address }]), symbols), place, 'and finds a module whose load failed');
  t.equal((await symbolise(report([{ address }]), loaded(one, two))).file, undefined, 'a doubt gives no place');

  const entry = `unreferenced object 0xffff888001 (size 64):
  comm "init", pid 1, jiffies 4294938000
  hex dump (first 32 bytes):
    00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00  ................
  backtrace:
    [<00000000d1f2a3b4>] grab+0x${grab.offset.toString(16)}/0x20
    [<00000000e5c6b7a8>] 0x${address.toString(16)}
`;
  const leaks = parseKmemleak(entry + entry);
  t.equal(leaks.length, 1, 'objects from one place are one leak');
  t.match(await symbolise(leaks[0] as Report, symbols), {
    ...place,
    title: 'memory leak in one_init',
    report: /2 objects.*128 bytes/,
  });
});

t.test('missing or broken symbols leave the names', async (t) => {
  const broken = { ...symbols, vmlinux: join(root, 'absent'), modules: [{ ...one, file: join(linux, 'core.c') }] };
  const frames = [grab, write, { address: base }, { symbol: 'f.cold', module: 'unknown' }];
  t.strictSame((await symbolise({ kind: 'warning', title: '', text: '', frames }, broken)).stack, [
    { function: 'grab' },
    { function: 'one_write', module: 'one' },
    { function: '0xffffffffa0006000' },
    { function: 'f', module: 'unknown' },
  ]);
});

t.test('a complaint is placed on the only call that can have caused it', async (t) => {
  const loaded = { ...symbols, modules: [{ ...one, loads: [{}] }] };
  const complaint = { kind: 'warning', title: '', text: '', frames: [] };
  t.match(await symbolise({ ...complaint, calls: /^other$/ }, loaded), { file: 'one.c', source: 'other();' });
  t.equal((await symbolise({ ...complaint, calls: /^grab$/ }, loaded)).file, undefined, 'of two, neither');
});

t.test('frames are read from a log and from /proc/PID/stack, less the stale ones', async (t) => {
  const lines = [
    'RIP: 0010:f+0x10/0x20 [m]',
    ' ? stale+0x1/0x2',
    '[<0>] g.isra.0+0xa/0xb',
    ' 0xffffffffa0000010',
    'RIP: 0033:0x401000',
    'text+0x1/0x2',
  ];
  t.strictSame(parseFrames(lines), [
    { symbol: 'f', offset: 16, size: 32, module: 'm', exact: true },
    { symbol: 'g.isra.0', offset: 10, size: 11 },
    { address: 0xffffffffa0000010n },
  ]);
});
