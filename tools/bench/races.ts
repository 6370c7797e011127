import { type KnownRace, knownRaces, racesSuite } from '../../harness/testing/races.js';
import type { Measurement } from './measurement.js';
import { resultsIn } from './search.js';
import type { WorkFolder } from './work-folder.js';

// The races of kmod/faults/races, under `at: accesses` and under stress for the same time.

const callsUnderStress = 100;

/** Two CPUs make the calls many times. A close or an unload can be made only once, and a callback needs no thread. */
function underStress({ threads, after }: KnownRace): object[] {
  const [a = [], b] = Object.values(threads).filter((steps) => steps !== 'background');
  if (!b) return a;
  const times = JSON.stringify(threads).includes('"close"') ? 1 : callsUnderStress;
  const thread = (steps: object[], cpu: number): object => ({ cpu, steps: [{ repeat: { times, steps } }] });
  // The lost update is read back as one character.
  const readBack = { read: { fd: 'x', count: 1 }, expect: { data: { hex: (0x30 + 2 * times).toString(16) } } };
  return [{ parallel: { a: thread(a, 0), b: thread(b, 1) } }, ...(after ? [readBack] : [])];
}

/** Runs a suite, and returns the seconds in which each of its tests failed or passed. */
async function run(
  folder: WorkFolder,
  profile: string,
  suite: string,
): Promise<Map<string, { failed: boolean; seconds: number }>> {
  const args = ['run', folder.write('races.yaml', suite), '--jobs', '1', '--out', 'out'];
  await folder.inProject(profile, args, /^\d+ passed/m, [0, 1]);
  const { tests } = resultsIn(folder);
  return new Map(
    tests.map(({ name, status, durationMs }) => [name, { failed: status === 'fail', seconds: durationMs / 1000 }]),
  );
}

/** Repeats each race under stress until it is found or its time is up. Returns the times of those that were found. */
async function stress(folder: WorkFolder, profile: string, allowed: Map<string, number>): Promise<number[]> {
  const spent = new Map([...allowed.keys()].map((name) => [name, 0]));
  const found: number[] = [];
  while (spent.size > 0) {
    for (const [name, { failed, seconds }] of await run(
      folder,
      profile,
      racesSuite({ names: [...spent.keys()] }, underStress),
    )) {
      const total = (spent.get(name) ?? 0) + seconds;
      if (failed) found.push(total);
      if (failed || total >= (allowed.get(name) ?? 0)) spent.delete(name);
      else spent.set(name, total);
    }
  }
  return found;
}

const measureRaces =
  (profile: string) =>
  async (folder: WorkFolder): Promise<Measurement[]> => {
    const { length } = Object.keys(knownRaces);
    const searched = await run(folder, 'debug', racesSuite());
    const ours = [...searched.values()].flatMap(({ failed, seconds }) => (failed ? seconds : []));
    const theirs = await stress(folder, profile, new Map([...searched].map(([name, { seconds }]) => [name, seconds])));
    const describe = (times: number[]): string => {
      const mean = times.reduce((sum, it) => sum + it, 0) / times.length;
      return `${times.length} of ${length}${times.length > 0 ? `, in ${mean.toFixed(1)} s each` : ''}`;
    };
    const baseline = `\`parallel\` on \`${profile}\`: ${describe(theirs)}`;
    return [
      {
        work: 'races found by `at: accesses`',
        ours: describe(ours),
        baseline,
        result: '',
        target: 'all',
        met: ours.length === length,
      },
    ];
  };

export const [besideStress, besideKcsan] = [measureRaces('debug'), measureRaces('kcsan')];
