import { EnvironmentError } from '../../harness/base/errors.js';
import { packageFile } from '../../harness/base/package-files.js';
import { tester } from '../../harness/run/engine/tester.js';
import type { Job } from '../../harness/run/plan/job.js';
import { readProject } from '../../harness/spec/project/project.js';
import { openEnvironment } from '../../harness/workflows/setup/environment.js';
import { chooseTest } from '../../harness/workflows/shell/choose-test.js';
import { fasterBy, type Measurement, timesAtMost } from './measurement.js';
import type { Timed } from './stopwatch.js';
import { openVirtme } from './virtme.js';
import type { WorkFolder } from './work-folder.js';

const release = /^\d+\.\d+\.\d+/m;

/** Times one command and many tests against virtme-ng, with the same image, accelerator and number of CPUs. */
export async function besideVirtme(folder: WorkFolder): Promise<Measurement[]> {
  const command = (): Promise<Timed> => folder.kernrig(['shell', '--', 'uname', '-r'], release);
  const image = await folder.image();
  const { stderr } = await folder.kernrig(...folder.suite(1));
  await using virtme = await openVirtme(folder, image, /using KVM/.test(stderr));

  const { boot, first, later, hundred } = await folder.alternate(3, {
    boot: () => virtme.run('uname -r', release),
    first() {
      folder.remove(...folder.artifacts('snapshot'));
      return command();
    },
    later: command,
    hundred: () => folder.kernrig(...folder.suite(100)),
  });
  const against = virtme.name;
  return [
    fasterBy(50, { work: 'one command in a fresh guest', ours: later, against, theirs: boot }),
    fasterBy(8, { work: 'the same with no snapshot yet', ours: first, against, theirs: boot }),
    fasterBy(200, { work: 'each of 100 tests that load a module', ours: hundred / 100, against, theirs: boot }),
  ];
}

/** Builds and boots what `shell --userland host` needs on this project's `debug` profile. */
export async function prepareHostShell({ context }: WorkFolder): Promise<Job> {
  const project = readProject(packageFile('kernrig.yaml'));
  const options = { profile: 'debug', userland: 'host' };
  await using environment = openEnvironment(options, project, context);
  const { selected, explore } = await chooseTest([], project, options);
  const { job, verdict } = await tester(environment, explore, context).prepare(selected);
  if (!job) throw new EnvironmentError(`no shell can start in the userland host: ${verdict.message}`);
  return job;
}

/** Times a command on the host's files against virtme-ng. Both boot the full `debug` kernel in the usual cache. */
export async function onHostFiles(folder: WorkFolder): Promise<Measurement[]> {
  const { kernel, launcher, cmdline } = await prepareHostShell(folder);
  await using virtme = await openVirtme(folder, kernel.image, launcher.info.accel === 'kvm', cmdline);
  const times = await folder.alternate(3, {
    theirs: () => virtme.run('uname -r', release),
    ours: () => folder.inProject('debug', ['shell', '--userland', 'host', '--', 'uname', '-r'], release),
  });
  return [fasterBy(15, { work: "one command on the host's files, on debug", against: virtme.name, ...times })];
}

/** Times snapshots against a boot for each test, on this project's `debug` kernel in the usual cache. */
export async function onDebug(folder: WorkFolder): Promise<Measurement[]> {
  const run = (tests: number, ...more: string[]): Promise<Timed> => {
    const [args, expected] = folder.suite(tests);
    return folder.inProject('debug', [...args, ...more], expected);
  };
  await run(1);
  const times = await folder.alternate(1, { ours: () => run(20), theirs: () => run(20, '--cold') });
  return [fasterBy(20, { work: '20 tests on debug, with the leak check', against: '--cold', ...times })];
}

/** Measures how time and memory grow with the number of tests. */
export async function atScale(folder: WorkFolder): Promise<Measurement[]> {
  const reporter = folder.write(
    'peak.cjs',
    "process.on('exit', () => require('fs').writeSync(2, 'peak ' + process.resourceUsage().maxRSS + '\\n'));",
  );
  let megabytes = 0;
  const run = async (tests: number): Promise<Timed> => {
    const ended = await folder.kernrig(...folder.suite(tests), { NODE_OPTIONS: `--require ${reporter}` });
    megabytes = Math.round((Number(/^peak (\d+)$/m.exec(ended.stderr)?.[1]) * 1024) / 1e6);
    return ended;
  };
  await run(1);
  const times = await folder.alternate(1, { theirs: () => run(100), ours: () => run(1000) });
  const work = "kernrig's own memory in that run";
  return [
    timesAtMost(10.2, { work: '1,000 tests', against: '100 tests', ...times }),
    { work, ours: `${megabytes} MB`, baseline: '', result: '', target: '300 MB', met: megabytes < 300 },
  ];
}
