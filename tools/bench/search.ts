import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageFile } from '../../harness/base/package-files.js';
import type { Results } from '../../harness/results/results.js';
import { fetchDkms } from '../../harness/testing/dkms-sources.js';
import { atMost, type Measurement } from './measurement.js';
import { fibdrv, type WorkFolder } from './work-folder.js';

// How fast `check` searches, and how much of a module it reaches.

/** The probes that need no search, which are those of release 0.1.0. */
const fixedProbes = /^(load|read|write|hold|use \/|try|fail each allocation$)/;

export const resultsIn = (folder: WorkFolder): Results =>
  JSON.parse(readFileSync(join(folder.path, 'out/results.json'), 'utf8'));

const atLeast = (least: number, unit: string, work: string, value: number, baseline = ''): Measurement => ({
  ...{ work, ours: `${Math.floor(value)}${unit}`, baseline, result: '' },
  ...{ target: `${least}${unit}`, met: value >= least },
});

async function check(folder: WorkFolder, ...args: string[]): Promise<Results> {
  await folder.inProject('debug', ['check', ...args, '--seed', '1', '--out', 'out'], /^\d+ passed/m, [0, 1]);
  return resultsIn(folder);
}

/** A correct driver with one device and four ioctls. The first run builds it. */
export async function smallDriver(folder: WorkFolder): Promise<Measurement[]> {
  const args = [packageFile('kmod/faults/interfaces'), '--param', 'fixed=1', '--grep'];
  await check(folder, ...args, 'way_ioctl › race pairs', '--effort', 'quick');
  const { tests, durationMs } = await check(folder, ...args, 'way_ioctl ›');
  const notes = tests.flatMap((test) => test.notes);
  const rateOf = (noun: string): number =>
    Number(notes.map((note) => new RegExp(`^ran \\d+ ${noun}.*?, (\\d+) a second`).exec(note)?.[1]).find(Boolean));
  return [
    atLeast(500, ' a second', 'generated programs on a small driver', rateOf('programs')),
    atLeast(100, ' a second', 'schedules of its pairs of calls', rateOf('schedules')),
    atMost(90, { work: 'its whole `check`', ours: durationMs / 1000 }),
  ];
}

/** The baseline runs the suites of the fixed probes under `--coverage`, whose gcov counts lines a little differently. */
export async function linesReached(folder: WorkFolder): Promise<Measurement[]> {
  const fetched = await fetchDkms(['vpoll', 'v4l2loopback'], (name) => folder.emptied(`dkms/${name}`), folder.context);
  const rows: Measurement[] = [];
  for (const [name, path] of Object.entries({ fibdrv, ...fetched })) {
    const { tests, coverage } = await check(folder, path);
    const suites = tests
      .filter((test) => fixedProbes.test(test.name) && test.status === 'pass')
      .map(({ file }) => file);
    await folder.inProject('debug', ['run', ...suites, '--coverage', '--out', 'fixed'], /^\d+ passed/m, [0, 1]);
    const { files = [] } =
      (JSON.parse(readFileSync(join(folder.path, 'fixed/results.json'), 'utf8')) as Results).coverage ?? {};
    const total = (key: 'hit' | 'lines'): number => files.reduce((sum, file) => sum + file[key], 0);
    const { ran = 0, all = 1 } = coverage?.modules?.[0]?.lines ?? {};
    const baseline = `fixed probes: ${Math.floor((100 * total('hit')) / total('lines'))}%`;
    rows.push(
      atLeast(
        name === 'v4l2loopback' ? 50 : 80,
        '%',
        `lines of ${name} that \`check\` runs`,
        (100 * ran) / all,
        baseline,
      ),
    );
  }
  return rows;
}
