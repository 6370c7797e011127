import { EnvironmentError } from '../../base/errors.js';
import type { QuietSetting } from '../../results/results.js';
import { formatMask, maskOf, parseCpuList, parseMask } from './cpu-sets.js';

/** The files of /proc and /sys that bear on timing, by path, as `show_settings` prints them. */
export type Settings = ReadonlyMap<string, string>;

/** One condition for a quiet machine, such as turbo being off. */
interface Goal {
  name: string;
  /** The description to show when the goal is met. */
  detail: string;
  /** The paths and values to write in order to meet the goal. */
  changes: [string, string][];
  /** Returns why the goal is not met, or undefined if it is. */
  obstacle(now: Settings): string | undefined;
}

export interface QuietPlan {
  /** The CPU that the test is pinned to, unless it needs several. */
  cpu?: number;
  others: number[];
  /** The goals, in the order in which their changes must be made. */
  goals: Goal[];
}

const cpuFolder = '/sys/devices/system/cpu';

/** Parses the output of `show_settings`, and ignores other lines. */
export function parseSettings(answer: string): Settings {
  return new Map([...answer.matchAll(/^(\/\S+) (.*)$/gm)].map(([, path = '', value = '']) => [path, value]));
}

const unmet = (name: string, why: string): Goal => ({ name, detail: why, changes: [], obstacle: () => why });

function values(name: string, detail: string, changes: Goal['changes']): Goal {
  const obstacle = (now: Settings): string | undefined => {
    const [path] = changes.find(([file, value]) => now.get(file) !== value) ?? [];
    return path && `${path} is ${now.get(path) ?? 'unreadable'}`;
  };
  return { name, detail, changes, obstacle };
}

function turbo(found: Settings): Goal {
  const controls: Goal['changes'] = [
    [`${cpuFolder}/intel_pstate/no_turbo`, '1'],
    [`${cpuFolder}/cpufreq/boost`, '0'],
  ];
  const control = controls.find(([path]) => found.has(path));
  return control ? values('turbo', 'off', [control]) : unmet('turbo', 'the kernel has no control for it');
}

function governor(found: Settings, cpus: number[], timedCpus: number[]): Goal {
  const pathOf = (cpu: number): string => `${cpuFolder}/cpu${cpu}/cpufreq/scaling_governor`;
  if (!timedCpus.every((cpu) => found.has(pathOf(cpu)))) return unmet('governor', 'the kernel has no cpufreq driver');
  const paths = cpus.map(pathOf).filter((path) => found.has(path));
  return values(
    'governor',
    'performance',
    paths.map((path) => [path, 'performance']),
  );
}

function isolation(cpu: number): Goal {
  const obstacle = (now: Settings): string | undefined =>
    parseCpuList(now.get(`${cpuFolder}/isolated`)).includes(cpu)
      ? undefined
      : `the kernel was not booted with isolcpus=${cpu}`;
  return { name: 'isolation', detail: `CPU ${cpu}`, changes: [], obstacle };
}

/** Moves interrupts off a core. Each keeps the rest of its mask, or gets all the `others` if nothing is left. */
function interrupts(found: Settings, core: number[], others: number[]): Goal {
  const [away, rest] = [maskOf(core), maskOf(others)];
  const reaching = (now: Settings): [string, string][] =>
    [...now].filter(([path, mask]) => path.endsWith('smp_affinity') && parseMask(mask) & away);
  const obstacle = (now: Settings): string | undefined => {
    // Some interrupts, such as the timer's, cannot be moved but are delivered to another CPU anyway.
    const delivered = (path: string): boolean => {
      const effective = now.get(path.replace('/smp_', '/effective_'));
      return path.includes('default') || effective === undefined || (parseMask(effective) & away) !== 0n;
    };
    const names = reaching(now).flatMap(([path]) => (delivered(path) ? (/\d+/.exec(path)?.[0] ?? 'new ones') : []));
    return names.length > 0 ? `these still reach the core: ${names.join(', ')}` : undefined;
  };
  const changes = reaching(found).map(([path, mask]): [string, string] => [
    path,
    formatMask(parseMask(mask) & rest || rest),
  ]);
  return { name: 'interrupts', detail: `none on CPU ${core.join(' or ')}`, changes, obstacle };
}

function siblings(cpus: number[]): Goal {
  if (cpus.length === 0) return values('sibling', 'none', []);
  return values(
    'sibling',
    `CPU ${cpus.join(' and ')} offline`,
    cpus.map((cpu) => [`${cpuFolder}/cpu${cpu}/online`, '0']),
  );
}

/** Plans for a test that needs `needed` CPUs. The default for `chosen` is the last isolated CPU, or else the last. */
export function planQuiet(found: Settings, needed: number, chosen?: number): QuietPlan {
  const online = parseCpuList(found.get(`${cpuFolder}/online`));
  const isolated = parseCpuList(found.get(`${cpuFolder}/isolated`)).filter((cpu) => online.includes(cpu));
  const general = (cpus: number[], timedCpus: number[]): Goal[] => [
    values('aslr', 'off', [['/proc/sys/kernel/randomize_va_space', '0']]),
    turbo(found),
    governor(found, cpus, timedCpus),
  ];
  const ofOneCpu = (why: string): Goal[] => ['isolation', 'interrupts', 'sibling'].map((name) => unmet(name, why));
  if (needed > 1)
    return { others: online, goals: [...general(online, online), ...ofOneCpu(`the test needs ${needed} CPUs`)] };

  const cpu = chosen ?? isolated.at(-1) ?? online.at(-1) ?? 0;
  if (!online.includes(cpu))
    throw new EnvironmentError(`the runner's "cpu" is ${cpu}, and it has ${found.get(`${cpuFolder}/online`)} online`);
  const threads = parseCpuList(found.get(`${cpuFolder}/cpu${cpu}/topology/thread_siblings_list`));
  const twins = threads.filter((it) => it !== cpu && online.includes(it));
  const others = online.filter((it) => it !== cpu && !twins.includes(it));
  if (others.length === 0)
    return { cpu, others: online, goals: [...general(online, [cpu]), ...ofOneCpu('the machine has one core')] };
  // Move interrupts before a CPU goes offline. Otherwise the kernel moves them itself, and never moves them back.
  const ofCore = [isolation(cpu), interrupts(found, [cpu, ...twins], others), siblings(twins)];
  return { cpu, others, goals: [...general([cpu, ...others], [cpu]), ...ofCore] };
}

/** Checks the goals against the settings that were read back before the test and, if available, after it. */
export function assessQuiet({ goals }: QuietPlan, before: Settings, after = before): QuietSetting[] {
  return goals.map(({ name, detail, obstacle }) => {
    const later = obstacle(after);
    const why = obstacle(before) ?? (later && `it changed during the test: ${later}`);
    return { name, held: why === undefined, detail: why ?? detail };
  });
}

export function describeNoise(quiet: readonly QuietSetting[]): string | undefined {
  const reasons = new Map<string, string[]>();
  for (const { name, held, detail } of quiet) if (!held) reasons.set(detail, [...(reasons.get(detail) ?? []), name]);
  return [...reasons].map(([why, names]) => `${names.join(', ')} (${why})`).join('; ') || undefined;
}
