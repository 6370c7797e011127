import { abridged } from '../../base/abridged.js';
import { counted } from '../../base/counted.js';
import { onSide, type Results, type TestResult } from '../../results/results.js';
import type { Block } from '../document.js';
import { unheldSettings } from '../environments.js';

function kernelLine({ kernel }: TestResult): string[] {
  if (!kernel) return [];
  const commit = kernel.commit ? ` at ${kernel.commit.slice(0, 12)}` : '';
  const built = [kernel.arch, kernel.profile && `profile ${kernel.profile}`, kernel.toolchain].filter(Boolean);
  return [`Base: Linux ${kernel.release} from ${kernel.source}${commit}; ${built.join(', ')}`];
}

function machineLines({ target }: TestResult, host: string | undefined): string[] {
  if (!target) return [];
  const qemu =
    target.accel && `QEMU with ${target.accel === 'kvm' ? 'KVM' : 'TCG emulation'}${host ? `, on ${host}` : ''}`;
  const runner = [target.name, target.virtual ? 'a virtual machine' : 'bare metal', target.processor].filter(Boolean);
  const unheld = unheldSettings(target);
  return [
    `Machine: ${qemu ?? runner.join(', ')}`,
    ...(unheld.length > 0 ? [`Not quiet on ${target.name}: ${unheld.join(', ')}`] : []),
  ];
}

function clockLines({ comparisons = [] }: Results): string[] {
  const judged = comparisons.filter(({ rehearsal }) => !rehearsal);
  const on = (clock: string): boolean => judged.some((it) => it.clock === clock);
  const counts = judged.map((it) => it.rounds).sort((a, b) => a - b);
  const rounds = [...new Set([counts[0], counts.at(-1)])];
  return [
    judged.length > 0 &&
      `Figures are medians. A verdict comes from the differences in ${rounds.join(' to ')} rounds, with 99% confidence over all metrics together; "same" is within 1%, unless the suite says otherwise.`,
    on('instructions') &&
      'Instructions are counted in an emulator. They are not time: caches, branch prediction and the price of mitigations do not show.',
    judged.length < comparisons.length && 'Wall time in a virtual machine is a rehearsal, and gets no verdict.',
  ].filter((line) => line !== false);
}

/** The "Method" section, which tells a reviewer how the series was tested and on which kernels and machines. */
export function methodBlocks(results: Results): Block[] {
  const { tests, validation, comparisons = [] } = results;
  const base = onSide(tests, 'base');
  const suites = [...new Set(tests.map(({ file }) => file))];
  const cmdlines = [...new Set((results.cells ?? []).flatMap(({ cmdline }) => cmdline || []))];
  const onWall = comparisons.some(({ clock, rehearsal }) => clock === 'wall' && !rehearsal);
  const how = validation &&
    base.length > 0 && [
      `kernrig ${validation.kernrig} ran the same tests without and with the ${counted(validation.patches.length, 'patch', 'patches')}.`,
      'A test that differed was run again on both sides. A finding, hang or reboot that the base never showed counts even if it came only once.',
      onWall ? 'For wall time the sides took turns, with a boot for each round.' : '',
    ];
  const lines = [
    ...(how ? [how.join(' ')] : []),
    ...(base.length > 0 ? [`Suites: ${abridged(suites, 8, (count) => `and ${count} more`).join(', ')}`] : []),
    ...base.flatMap(kernelLine),
    ...(cmdlines.length > 0 ? [`Added to the command line: ${cmdlines.join('; ')}`] : []),
    ...tests.flatMap((test) => machineLines(test, validation?.host)),
    ...clockLines(results),
  ];
  return lines.length > 0 ? [{ heading: 'Method' }, ...[...new Set(lines)].map((item) => ({ item }))] : [];
}
