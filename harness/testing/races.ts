import { packageFile } from '../base/package-files.js';

// The races of kmod/faults/races, as tests.

export const racesFolder = packageFile('kmod/faults/races');

export interface KnownRace {
  module: string;
  /** The steps before the race, its two threads, and the steps after it. */
  before: object[];
  threads: Record<string, object[] | 'background'>;
  after?: object[];
  /** The kind of the finding. A lost update has none, and only gives a wrong answer. */
  kind?: RegExp;
  /** Some text of a line of each thread, which the schedule has to show. */
  lines: [string, string];
}

const open = (node: string, as: string): object => ({ open: { path: `/dev/race-${node}`, as } });
const read = (fd: string): object => ({ read: { fd, count: 1 } });
const write = (fd: string): object => ({ write: { fd, data: 'x' } });
const close = (fd: string): object => ({ close: { fd } });

function calls(node: string, more: Pick<KnownRace, 'threads' | 'kind' | 'lines' | 'after'>, fill = false): KnownRace {
  return { module: 'race_calls', before: [open(node, 'x'), open(node, 'y'), ...(fill ? [write('x')] : [])], ...more };
}

const readAndWrite = { a: [read('x')], b: [write('y')] };
const twoReads = { a: [read('x')], b: [read('y')] };

export const knownRaces: Record<string, KnownRace> = {
  'check then use': calls('use', { threads: readAndWrite, kind: /kasan/, lines: ['= *note', 'kfree(xchg'] }, true),
  'a double free': calls('free', { threads: twoReads, kind: /kasan/, lines: ['kfree(draft)', 'kfree(draft)'] }, true),
  'a lost update': calls('count', {
    threads: { a: [write('x')], b: [write('y')] },
    after: [{ ...read('x'), expect: { data: '2' } }],
    lines: ['tally + 1', 'tally + 1'],
  }),
  'a reference count': calls('ref', {
    threads: { a: [close('x')], b: [close('y')] },
    kind: /kasan/,
    lines: ['atomic_read(', 'kfree(own)'],
  }),
  'a list': calls('list', { threads: twoReads, kind: /kasan|warning|bug|oops/, lines: ['list_', 'list_del'] }, true),
  'publishing before initializing': calls('publish', {
    threads: { a: [write('x')], b: [read('y')] },
    kind: /oops|kasan/,
    lines: ['cmpxchg(&label', 'seen->text'],
  }),
  'a lock dropped too early': calls(
    'early',
    { threads: readAndWrite, kind: /kasan/, lines: ['= *seen', 'kfree(other)'] },
    true,
  ),
  'two switches': calls('grow', { threads: readAndWrite, kind: /kasan/, lines: ['[size - 1]', 'table_size, 12'] }),
  'a timer against the unload': {
    module: 'race_timer',
    before: [],
    threads: { a: [{ unload: 'race_timer' }], b: 'background' },
    kind: /kasan|debug-objects|oops/,
    lines: ['timer_delete(', 'timer'],
  },
  'work against close': {
    module: 'race_work',
    before: [open('work', 'x')],
    threads: { a: [write('x'), close('x')], b: 'background' },
    kind: /kasan/,
    lines: ['kfree(journal)', 'commits++'],
  },
};

const searched = ({ threads, after = [] }: KnownRace): object[] => [{ interleave: threads, at: 'accesses' }, ...after];

/** A suite, as JSON, with a test for each race. `race` gives the steps from the race on. */
export function racesSuite({ fixed = false, names = Object.keys(knownRaces) } = {}, race = searched): string {
  const tests = names.map((name) => {
    const known = knownRaces[name] as KnownRace;
    return { name, steps: [{ load: known.module }, ...known.before, ...race(known)] };
  });
  const modules = [{ path: racesFolder, load: false, params: { fixed: Number(fixed) } }];
  return JSON.stringify({ name: fixed ? 'twins' : 'races', profile: 'debug', modules, tests }, undefined, 1);
}
