import { counted } from '../../base/counted.js';
import { UsageError } from '../../base/errors.js';
import { failureLines, failuresOfFindings, isWrongAnswer, phaseRank } from '../../results/failures.js';
import type { Failure, ScheduleResult } from '../../results/results.js';
import type { ExploreOptions, Race } from '../engine/action.js';
import type { Trial } from '../engine/trial.js';
import type { Job } from '../plan/job.js';
import { mismatch } from '../steps/match.js';
import { ReusedMachine, withoutClashes } from './reused-machine.js';
import { formatSchedule, parseSchedule, type Schedule, ScheduleSearch } from './schedules.js';
import { stepsOf, storyLines } from './story.js';
import { Tracer } from './tracer.js';
import type { MergedTrials, Variants } from './variants.js';

const isClean = ({ failures, findings }: Trial): boolean => failures.length + findings.length === 0;
const fails = ({ failures, findings }: Trial): boolean => failures.length + failuresOfFindings(findings).length > 0;

/**
 * Runs a schedule on the machine of the last one, which is several times as fast as a fresh kernel. A failure there is
 * run again on a fresh kernel, as its replay will be.
 */
async function* runSchedule(machine: ReusedMachine<Tracer>, order: string): Variants<{ trial: Trial; tracer: Tracer }> {
  const wasFresh = machine.fresh;
  const { job, detector: tracer } = await machine.next();
  const trial = yield { job, order, keep: () => ({}) };
  if (!isClean(trial)) await machine[Symbol.asyncDispose]();
  if (wasFresh || !fails(trial)) return { trial, tracer };
  const again = yield* runSchedule(machine, order);
  // What the kernel reported is true even if it does not repeat.
  const reported = withoutClashes(trial);
  return fails(again.trial) || failuresOfFindings(reported.findings).length === 0 ? again : { trial: reported, tracer };
}

function* schedulesOf(search: ScheduleSearch, { names, budget }: Race, order?: string): Generator<Schedule> {
  if (order !== undefined) {
    const schedule = parseSchedule(order, names);
    if (!schedule) throw new UsageError(`--order must be a schedule that a failure printed, such as ${names[0]}@end`);
    return yield schedule;
  }
  for (let count = 0; count < budget; count++) {
    const [schedule] = search.next(1);
    if (!schedule) return;
    yield schedule;
  }
}

function describeSearch(search: ScheduleSearch, count: number): string {
  const ran = `ran ${counted(count, 'schedule')}`;
  if (search.next(1).length > 0) return `${ran}, which is not all; raise "schedules" for more`;
  return `${ran}, which is all with up to two switches${search.partial ? ' in the first 16 rounds of each loop' : ''}`;
}

/**
 * Runs a test once for each schedule of its `interleave`. A wrong answer in or after that step counts towards its
 * `failing`. Any other failure ends the search. `confirm` decides on the suspected leaks of a schedule.
 */
export async function* eachSchedule(
  job: Job,
  { order: given }: ExploreOptions,
  merged: MergedTrials,
  confirm: (order: string) => Promise<void>,
): Variants {
  const index = job.test.steps.findIndex(({ action }) => action.race);
  const race = job.test.steps[index]?.action.race as Race;
  const { names, failing } = race;
  await using machine = new ReusedMachine(job, () => new Tracer());
  const search = new ScheduleSearch(race.hasBackground);
  const wrong: Failure[] = [];
  let [count, hasEnough] = [0, false];
  for (const schedule of schedulesOf(search, race, given)) {
    const order = formatSchedule(schedule, names);
    const { trial, tracer } = yield* runSchedule(machine, order);
    const { trace, map } = tracer.last as NonNullable<Tracer['last']>;
    search.learn(schedule, trace);
    count++;
    const known = merged.findings.length;
    if (!isClean(trial) || count === 1) merged.head(`order ${order}`);
    merged.add(isClean(trial) && count > 1 ? { ...trial, transcript: '' } : trial);
    await confirm(order);
    const found = merged.findings.slice(known);
    if (found.length + merged.failures.length === 0) continue;

    const steps = await stepsOf(trace, { names, map, findings: found }, search.shared);
    const story: ScheduleResult = { order, threads: names, steps };
    for (const finding of found) finding.schedule = story;
    const answer = failing && !given && merged.failures.find((it) => isWrongAnswer(it) && phaseRank(it.phase) > index);
    if (answer) wrong.push({ ...answer, variant: order, detail: [...(answer.detail ?? []), ...storyLines(story)] });
    merged.failures = merged.failures.filter((it) => it !== answer);
    if (merged.failures.length > 0 || failuresOfFindings(merged.findings).length > 0) {
      [merged.failedOrder, merged.replay, merged.story] = [order, ['--order', order], storyLines(story)];
      return;
    }
    // More schedules cannot undo a minimum that has been reached.
    hasEnough =
      !!answer &&
      Object.keys(failing ?? {}).join() === 'min' &&
      !(await mismatch(failing ?? {}, BigInt(wrong.length), {}));
    if (hasEnough) break;
  }

  const idle = names.find((_, actor) => !search.seen.has(actor));
  if (idle !== undefined && !given)
    merged.failures.push({
      kind: 'unchecked',
      text: `${idle} never ran code of the modules, so nothing was interleaved`,
    });
  if (given) return;
  if (!hasEnough) merged.notes.push({ code: 'scheduled', text: describeSearch(search, count) });
  const why = failing && (await mismatch(failing, BigInt(wrong.length), job.test.vars));
  const [first] = wrong;
  const lines = first ? failureLines([first]) : [];
  if (!why) return void merged.notes.push(...(first ? [lines.join('\n    ')] : []));
  merged.failures.push({
    kind: 'orders',
    text: `${wrong.length} of ${count} schedules fail: "failing" ${why}`,
    detail: lines,
  });
  merged.replay = first?.variant ? ['--order', first.variant] : [];
}
