import { join } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { UsageError } from '../../base/errors.js';
import { Cache } from '../../build/cache/cache.js';
import { failureFields, failuresOfFindings } from '../../results/failures.js';
import { folderWith } from '../../testing/cli.js';
import { filesUnder, testGit } from '../../testing/git.js';
import { findFirstBad } from './bisection.js';
import { failureStrategy } from './failure-strategy.js';
import { openHistory } from './history.js';
import { Journal } from './journal.js';
import { metricStrategy } from './metric-strategy.js';

// Real git, with the outcome of each run scripted by the commit's number. cli/bisect.test.ts has real guests.

/** Commits 0 to 32 in a row; "side" leaves them at 4, and "merged" joins it to 8. Each has a tag, as "c7". */
async function repository(t) {
  const root = folderWith(t);
  const commit = (name, ...parents) =>
    `commit refs/tags/c${name}\ncommitter kernrig <kernrig@example.invalid> 1 +0000\ndata <<.\n${name}\n.\n` +
    parents.map((parent, index) => `${index ? 'merge' : 'from'} refs/tags/c${parent}\n`).join('') +
    `M 644 inline number\ndata <<.\n${name}\n.\n`;
  const row = Array.from({ length: 33 }, (_, number) => (number ? commit(number, number - 1) : commit(0)));
  const input = [...row, commit('side', 4), commit('merged', 8, 'side'), commit('alone')].join('\n');
  const [folder, git] = [join(root, 'repository'), testGit(root)];
  await git('init', folder);
  await execa('git', ['fast-import', '--quiet'], { cwd: folder, input });
  await git('-C', folder, 'config', 'uploadpack.allowFilter', 'true');
  const listed = (await git('-C', folder, 'log', '--all', '--format=%H %s')).split('\n');
  return { root, folder, names: Object.fromEntries(listed.map((line) => line.split(' '))) };
}

const { root, folder, names } = await repository(t);
const untouched = filesUnder(folder);

const passed = (more = {}) => ({ result: { status: 'pass', findings: [], notes: [], metrics: [], ...more } });
const failed = (failures, more = {}) => passed({ status: 'fail', ...failureFields(failures), ...more });
const answer = (phase, name, text) => ({ kind: 'answer', phase, step: { name, file: 's.yaml', line: phase }, text });
const wrong = (value, step = 2) => failed([answer(step, 'read', `ret is ${value}, expected 55`)]);
const having = (...findings) => failed(failuresOfFindings(findings), { findings });
const found = (title, kind = 'warning') => having({ title, kind, step: 2 });
const stuck = (at) => ({ ...failed([{ kind: at, text: `the kernel does not ${at}` }]), stuck: at });
const measured = (median, more = {}) =>
  passed({
    metrics: [{ metric: 'call', params: { n: 1 }, unit: 'ns', clock: 'wall', better: 'lower', median, ...more }],
  });

/** A repeatable number from 0 to 1. */
function randomFrom(seed) {
  let state = seed;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}

async function bisect(t, script, { good = 'c0', bad = 'c32', url = folder, tests = ['t'], file, ...options } = {}) {
  const progress = { note() {}, task: () => ({ [Symbol.dispose]() {} }) };
  const { signal } = new AbortController();
  using cache = new Cache(join(root, 'cache'), progress, signal);
  using history = await openHistory(url, { good, bad }, { cache, progress, signal, jobs: 1 });
  const selected = tests.map((name) => ({
    id: name,
    suite: { name: 's' },
    test: { name, steps: [{ action: { measures: true } }] },
  }));
  const runs = [];
  const subject = async (commit, some, freshBoots) =>
    some.map(({ id }) => {
      const name = Number.isNaN(+names[commit]) ? names[commit] : +names[commit];
      runs.push(name);
      return script(name, { id, freshBoots, nth: runs.filter((it) => it === name).length });
    });
  const strategy = (options.metric ? metricStrategy : failureStrategy)(subject, selected, history, options, progress);
  const { bisection, unlucky } = await findFirstBad(
    history,
    strategy,
    new Journal(file ?? join(folderWith(t), 'j')),
    progress,
  );
  const marked = (wanted) => bisection.commits.filter(({ mark }) => mark === wanted).map(({ subject }) => subject);
  const suspects = bisection.suspects.map((commit) => names[commit]);
  return { ...bisection, first: names[bisection.firstBad], suspects, skipped: marked('skip'), runs, unlucky };
}

const from = (number, outcome) => (n) => (n >= number ? outcome : passed());

t.test('the first bad commit', async (t) => {
  for (const number of [1, 21, 32]) {
    const { first, runs } = await bisect(t, from(number, wrong(56)));
    t.equal(first, `${number}`);
    t.same([...new Set(runs)].slice(0, 2), [32, 0], 'both ends come first');
    t.equal(new Set(runs).size, 7, 'and five between them');
  }
  t.has(await bisect(t, (n) => (n === 'side' || n === 'merged' ? wrong(1) : passed()), { bad: 'cmerged' }), {
    first: 'side',
  });
  t.has(await bisect(t, from(7, wrong(1)), { good: 'cside' }), { first: '7' }, 'from a good end on another branch');
  t.has(await bisect(t, from(7, wrong(1)), { url: `file://${folder}`, good: 'c9~9' }), { first: '7' }, 'of a remote');
});

t.test('ends that are not as said are refused', async (t) => {
  for (const [script, options, message] of [
    [() => passed(), {}, /is not bad: no test fails in 30 runs/],
    [() => wrong(56), {}, /is not good .*ret is 56/],
    [(n, { nth }) => (n === 32 || nth === 3 ? wrong(56) : passed()), {}, /is not good/],
    [(n) => (n === 0 ? wrong(1, 1) : wrong(56)), {}, /is not good .*step 1/],
    [(n) => (n === 0 ? stuck('build') : wrong(56)), {}, /--good \w+ cannot be tested/],
    [() => stuck('build'), {}, /--bad \w+ cannot be tested/],
    [() => passed({ status: 'skip', message: 'needs X' }), {}, /every test is skipped.*needs X/],
    [() => found('WARNING in a'), { finding: 'in b' }, /no finding's title contains "in b".*WARNING in a/],
    [from(3, wrong(1)), { good: 'cside' }, /their merge base \w+ is bad/],
    [() => measured(5), { metric: 'call' }, /cannot be told apart/],
    [() => measured(5), { metric: 'call n=2' }, /has no metric "call n=2"; it has: call n=1/],
    [() => measured(5, { rehearsal: true }), { metric: 'call' }, /wall time in a virtual machine/],
    [passed, { good: 'c32', bad: 'c0' }, /swapped/],
    [passed, { good: 'c32' }, /the same commit/],
    [passed, { good: 'calone' }, /no commit in common/],
    [passed, { good: '--all' }, /--good --all names no commit/],
  ])
    await t.rejects(bisect(t, script, options), message, `${message}`);
});

t.test('a commit that cannot tell is skipped, and not called bad or good', async (t) => {
  const noOption = () => {
    throw new UsageError('CONFIG_X=y was dropped');
  };
  for (const [index, [name, target, other]] of [
    ['no build', wrong(56), () => stuck('build')],
    ['no boot', wrong(56), () => stuck('boot')],
    ['no such option', wrong(56), noOption],
    ['an earlier step', wrong(56), () => wrong(56, 1)],
    ['another value', wrong(56), () => wrong(0)],
    ['another warning', found('WARNING in a'), () => found('WARNING in b')],
    ['a failure before the warning', found('WARNING in a'), () => wrong(1, 1)],
  ].entries()) {
    // Calling it good would miss an earlier commit, and calling it bad a later one.
    for (const first of index < 3 ? [21] : [11, 21]) {
      const result = await bisect(t, (n) => (n >= 15 && n <= 17 ? other() : from(first, target)(n)));
      t.ok(result.first === `${first}` && result.skipped.includes('16'), `${name}, around ${first}`, { result });
    }
  }
  const hidden = await bisect(t, (n) => (n === 20 || n === 21 ? stuck('build') : from(21, wrong(56))(n)));
  t.same([hidden.first, hidden.suspects], [undefined, ['22', '21', '20']], 'no commit is named on a guess');
  const lost = await bisect(t, (n) => (n === 20 ? passed({ status: 'error' }) : from(21, wrong(56))(n)));
  t.has(lost, { first: undefined, unlucky: true });
});

t.test('a failure that cannot hide the one sought does not stop the search', async (t) => {
  const cases = (a, b) =>
    failed([answer(1, 'ktap', 'not ok')], {
      cases: Object.entries({ a, b }).map(([it, status]) => ({ path: [it], status })),
    });
  for (const [name, script, options] of [
    ['a later step', (n) => (n >= 21 ? wrong(56) : n > 5 ? wrong(0, 3) : passed())],
    [
      'a finding of another kind',
      (n) => (n >= 21 ? found('WARNING in a') : n > 5 ? found('leak in a', 'leak') : passed()),
    ],
    ['a warning that the good end has', (n) => (n >= 21 ? found('WARNING in a') : found('WARNING in b'))],
    ['a reproducer that fails without its bug', (n) => (n >= 21 ? found('WARNING in a') : wrong(0))],
    ['another case', (n) => cases('fail', n >= 21 ? 'fail' : 'pass')],
    ['a test that always fails', (n, { id }) => (id === 'u' || n >= 21 ? wrong(1) : passed()), { tests: ['u', 't'] }],
    ['a value that differs between runs', (n, { nth }) => (n >= 21 ? wrong(100 * n + nth) : passed())],
    ['a boot that fails', from(21, stuck('boot'))],
  ])
    t.has(await bisect(t, script, options), { first: '21', skipped: { length: 0 } }, name);
  const both = (n) => {
    const findings = [
      n >= 5 && { title: 'leak in a', kind: 'leak' },
      n >= 21 && { title: 'WARNING in a', kind: 'warning' },
    ]
      .filter(Boolean)
      .map((finding) => ({ ...finding, step: 2 }));
    return n < 5 ? passed() : having(...findings);
  };
  t.has(await bisect(t, both), { first: '5' });
  t.has(await bisect(t, both, { finding: 'WARNING' }), { first: '21' }, '--finding chooses');
});

t.test('a flaky failure', async (t) => {
  for (const seed of [123_456, 345_678]) {
    const random = randomFrom(seed);
    t.has(await bisect(t, (n) => (n >= 13 && random() < 0.25 ? wrong(56) : passed())), { first: '13' });
  }
  const lucky = await bisect(t, (n, { nth }) => (n >= 13 && (n !== 16 || nth > 3) ? wrong(56) : passed()));
  t.has(lucky, { first: '13' }, 'a bad commit that passed by chance is found out');
  const told = await bisect(t, (n, { nth }) => (n >= 13 && nth % 15 === 0 ? wrong(56) : passed()), { repeat: 15 });
  t.has(told, { first: '13' }, '--repeat');
  const atBoot = having({ title: 'WARNING in a', kind: 'warning', step: 'setup' });
  const booted = await bisect(t, (n, { nth, freshBoots }) =>
    n >= 13 && freshBoots && nth % 2 === 0 ? atBoot : passed(),
  );
  t.has(booted, { first: '13' }, 'one during the boot, which every snapshot has missed');
});

t.test('a metric', async (t) => {
  const counted = (median) => measured(median, { clock: 'instructions' });
  t.has(await bisect(t, (n) => counted(n >= 21 ? 8880 : 8860), { metric: 'call n=1' }), { first: '21' });
  t.has(await bisect(t, (n) => counted(n >= 9 ? 10 : 20), { metric: 'call' }), { first: '9' }, 'that got better');
  const odd = await bisect(t, (n) => counted(n === 16 ? 9999 : n >= 21 ? 8880 : 8860), { metric: 'call' });
  t.has(odd, { first: '21', skipped: ['16'] }, 'beside another slowdown');
  const random = randomFrom(123_456);
  let drift = 0;
  const noisy = (n) => measured(1000 + drift++ + (n >= 21 ? 50 : 0) + 20 * random());
  t.has(await bisect(t, noisy, { metric: 'call' }), { first: '21' }, 'with noise, on a machine that drifts');
});

t.test('an interrupted search goes on where it was', async (t) => {
  const file = join(folderWith(t), 'journal');
  const interrupted = (n) => {
    if (n === 20) throw new Error('interrupted');
    return from(21, wrong(56))(n);
  };
  await t.rejects(bisect(t, interrupted, { file }), /interrupted/);
  const { first, runs, commits } = await bisect(t, from(21, wrong(56)), { file });
  t.same([first, [...new Set(runs)], commits.length], ['21', [20, 22, 21], 7]);
  t.has(await bisect(t, from(3, wrong(56)), { file }), { first: '3' }, 'and one that ended starts afresh');
});

t.test("the user's repository is as it was", async (t) => t.same(filesUnder(folder), untouched));
