import { printable } from '../../base/printable.js';
import { textTable } from '../../base/text-table.js';
import { sourceOf } from '../../findings/source/call-sites.js';
import type { FindingResult, ScheduleResult } from '../../results/results.js';
import type { CodeMap } from '../probe/code-map.js';
import { type Access, conflictingSites, isCall, siteKey, type Trace } from '../probe/trace.js';

// Tells what two threads did in a schedule, in lines of their source.

type Step = ScheduleResult['steps'][number];

const [mostTurns, mostInTurn] = [5, 6];

const isPause = ({ access }: Step): boolean => access === 'switch' || access === 'wait';

const kindOf = (access: Access): Step['access'] =>
  isCall(access) || access.role === 'entry' ? 'call' : access.ranges[0]?.write ? 'write' : 'read';

/** The accesses that conflict, that border on a switch or that are on the line of a finding. */
export async function stepsOf(
  { accesses, switches }: Trace,
  { names, map, findings }: { names: readonly string[]; map: CodeMap; findings: readonly FindingResult[] },
  shared: ReadonlySet<string>,
): Promise<Step[]> {
  const conflicting = conflictingSites(accesses);
  const lines = await map.linesOf([...accesses, ...switches].flatMap(({ site }) => site ?? []));
  const sources = new Map<string, string[]>();
  for (const { module, file } of lines.values())
    if (!sources.has(module.name + file)) sources.set(module.name + file, (await sourceOf(module, file)).split('\n'));
  const at = (actor: number, site = ''): Omit<Step, 'access'> => {
    const { module, ...place } = lines.get(site) ?? {};
    const { file = '', line = 0 } = lines.get(site) ?? {};
    return { thread: names[actor] ?? '', ...place, source: sources.get(module?.name + file)?.[line - 1]?.trim() };
  };

  const turns: Step[][] = [];
  const add = (step: Step): void => {
    const last = turns.at(-1)?.at(-1);
    if (last?.thread !== step.thread) turns.push([step]);
    else if (last.line !== step.line || last.file !== step.file || [last, step].some(isPause)) turns.at(-1)?.push(step);
    else if (step.access === 'write' || (step.access === 'read' && last.access === 'call')) Object.assign(last, step);
  };
  for (let index = 0; index <= accesses.length; index++) {
    for (const { actor, site, planned } of switches.filter((it) => it.index === index))
      if (index > 0 || planned) add({ ...at(actor, site), access: planned ? 'switch' : 'wait' });
    const access = accesses[index];
    if (!access) break;
    const step = { ...at(access.actor, access.site), access: kindOf(access), variable: access.variable };
    const isTelling =
      [conflicting, shared].some((sites) => sites.has(siteKey(access))) ||
      switches.some((it) => it.site === access.site && it.actor === access.actor) ||
      findings.some(({ file, line }) => file === step.file && line === step.line);
    if (isTelling && step.file) add(step);
  }
  // The end of a turn leads to the switch, and the start of the last turn follows from it.
  return turns
    .slice(0, mostTurns)
    .flatMap((turn, index) => (index === turns.length - 1 ? turn.slice(0, mostInTurn) : turn.slice(-mostInTurn)));
}

function describe({ access, variable, file, line, source = '' }: Step): string {
  const place = `${file}:${line}`;
  if (access === 'switch') return `>>> switch before ${place}`;
  if (access === 'wait') return file ? `>>> waits at ${place}` : '>>> waits';
  const verb = access === 'call' ? '' : `  [${[`${access}s`, variable].filter(Boolean).join(' ')}]`;
  return `${place}  ${source.length > 44 ? `${source.slice(0, 43)}…` : source}${verb}`;
}

/** The threads side by side. */
export function storyLines({ threads, steps }: ScheduleResult): string[] {
  const rows = steps.map((step) => threads.map((name) => (name === step.thread ? printable(describe(step)) : '')));
  return rows.length === 0 ? [] : textTable([threads.map(printable), ...rows], { separator: ' | ' });
}
