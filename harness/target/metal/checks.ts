import { setTimeout as sleep } from 'node:timers/promises';
import { EnvironmentError } from '../../base/errors.js';
import type { BuildContext } from '../../build/context.js';
import { buildInitramfs } from '../../build/guest/initramfs.js';
import { findToolchain } from '../../build/toolchain/toolchain.js';
import { attempt } from '../../host/subprocess.js';
import type { QuietSetting } from '../../results/results.js';
import { localHost, type RunnerSpec } from '../../spec/project/runners.js';
import { packBootImage } from './boot/boot-image.js';
import { obstaclesOf, permits } from './fitness.js';
import type { LeasedBoot } from './leased-boot.js';
import { Runner } from './runner.js';
import { Link } from './ssh/link.js';
import { type RunnerFacts, readRunnerFacts } from './ssh/runner-facts.js';
import { readRunnerState } from './ssh/runner-state.js';
import { linesOf, withVariables } from './ssh/scripts.js';
import { startTestRun } from './test-run.js';

/** One line of `kernrig doctor`. A line without `ok` is advice. */
export interface Check {
  ok?: boolean;
  text: string;
}

/** How long to wait for a broken console command to fail. */
const consoleMs = 2000;

function describe(spec: RunnerSpec, found: RunnerFacts): Check[] {
  const { release, processor, cpus, virtual, ownMachine, hasHeaders } = found;
  const withheld = (['modules', 'tuning'] as const).filter((what) => !permits(spec, found, what));
  return [
    { ok: true, text: `${spec.name} is reached as root: Linux ${release}, ${cpus.length} CPUs, ${processor}` },
    ...obstaclesOf(spec, found).map((text) => ({ ok: false, text })),
    virtual && { text: 'it is a virtual machine: its results say so, and no threshold is judged' },
    ownMachine && { text: 'it is the machine that runs kernrig, and so is not rebooted after a finding' },
    withheld.length > 0 && { text: `no ${withheld.join(' or ')} without "allow: [${withheld.join(', ')}]"` },
    spec.mode === 'as-is' &&
      (hasHeaders
        ? { ok: true, text: "its kernel's headers" }
        : { text: `it has no /lib/modules/${release}/build, so no module can be built for it` }),
  ].filter((check) => check !== false);
}

/** Sets up and tears down a timed test on the runner's own kernel. */
async function tryTestRun(leased: LeasedBoot, context: BuildContext): Promise<Check[]> {
  let quiet: QuietSetting[] = [];
  {
    await using machine = await startTestRun({
      leased,
      initramfs: await buildInitramfs(await findToolchain(), context),
      demands: { modules: [], inTree: [], cpus: 1, timed: true },
      signal: context.signal,
      onQuiet(settings) {
        quiet = settings;
      },
      onEnd() {},
    });
    machine.leave('clean');
  }
  const boots = leased.lease.link.spec.mode === 'boot';
  return [
    { ok: true, text: 'the agent runs there and reads the kernel log' },
    ...quiet
      .filter(({ name }) => !(boots && name === 'isolation'))
      .map(({ name, held, detail }) => ({ ok: held || undefined, text: `${name}: ${detail}` })),
  ];
}

async function checkConsole({ lease, console, own }: LeasedBoot): Promise<Check> {
  const { spec } = lease.link;
  if (spec.console === undefined) return { text: 'no "console": a panic will look like a lost link' };
  await sleep(consoleMs);
  if (console.failure) return { ok: false, text: console.failure };
  const line = '<2>kernrig: doctor is checking the console';
  await lease.run('write to the log', `echo '${line}' >/dev/kmsg`);
  const heard = (): boolean => console.text.includes(line.slice(3));
  for (let tries = 0; tries < 50 && !heard(); tries++) await sleep(200);
  if (heard()) return { ok: true, text: 'the "console" command shows what its kernel prints' };
  // A kernel under test may be given a console that the runner's own lacks.
  const onlyBooted = /(^| )console=/.test(spec.cmdline ?? '') && !/(^| )console=/.test(own.cmdline);
  return {
    ok: onlyBooted ? undefined : false,
    text: 'the "console" command runs, but does not show what its own kernel prints; that needs console=ttyS0 or the like',
  };
}

/** Checks the reset command without running it, which would cut the power of a healthy machine. */
async function checkReset({ reset, folder }: RunnerSpec, signal: AbortSignal): Promise<Check> {
  if (reset === undefined) return { text: 'no "reset": a kernel that hangs must be reset by hand, or by a "watchdog"' };
  const program = /^\s*([\w./-]+)(?:\s|$)/.exec(reset)?.[1] ?? 'sh';
  const test = 'sh -n -c "$1" && { command -v "$2" >/dev/null || { echo "there is no $2" >&2; exit 1; }; }';
  const { exitCode, stderr } = await attempt('sh', ['-c', test, 'sh', reset, program], { cwd: folder, signal });
  return exitCode === 0
    ? { ok: true, text: 'the "reset" command is there (it was not run)' }
    : { ok: false, text: `the "reset" command cannot work: ${stderr.trim()}` };
}

async function* checkAll(spec: RunnerSpec, context: BuildContext): AsyncGenerator<Check> {
  const { signal } = context;
  const leasedTo = (owner: string): Check => ({
    ok: false,
    text: `${spec.name} is leased to ${owner}; try again later`,
  });
  const seen = await readRunnerState(spec, signal);
  if (seen.type !== 'own') return yield seen.type === 'booted' ? leasedTo(seen.owner) : { ok: false, text: seen.why };
  const found = await readRunnerFacts(Link.to(spec), signal);
  yield* describe(spec, found);
  if (obstaclesOf(spec, found).length > 0) return;
  const holder = withVariables(
    {},
    '[ ! -e $state/lock ] || flock -n $state/lock true || echo "busy $(cat $state/owner)"',
  );
  const [owner] = linesOf(await Link.to(spec).run('look at the lease', holder, signal), 'busy');
  if (owner !== undefined) return yield leasedTo(owner);

  await using runner = new Runner(spec, context);
  const leased = await runner.leaseOwnKernel();
  yield { ok: true, text: 'its lease can be taken' };
  yield* await tryTestRun(leased, context);
  if (spec.mode === 'boot') {
    const { card, driver } = await packBootImage(leased.lease, found, await runner.folder(), signal);
    yield { ok: true, text: 'it has kexec, and its sshd works in an initramfs' };
    yield { text: `a kernel under test must have the driver of ${card}, ${driver}; see "kconfig"` };
  }
  if (spec.host === localHost) return;
  yield await checkConsole(leased);
  yield await checkReset(spec, signal);
}

/** Tries everything that a run would do on a runner, except loading a module, booting and resetting. */
export async function* checkRunner(spec: RunnerSpec, context: BuildContext): AsyncGenerator<Check> {
  try {
    yield* checkAll(spec, context);
  } catch (error) {
    if (!(error instanceof EnvironmentError)) throw error;
    yield { ok: false, text: error.message };
  }
}
