import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { stringify } from 'yaml';
import { UsageError } from '../../base/errors.js';
import { verbs } from '../../run/steps/verbs.js';
import { folderWith, greeter } from '../../testing/cli.js';
import { Problems } from '../yaml/problems.js';
import { parseSuite } from './suite.js';
import { readSuites } from './suite-files.js';

const vocabulary = { verbs, profiles: ['preempt', 'debug'] };

function read(text) {
  const problems = new Problems();
  const suite = parseSuite(text, join(process.cwd(), 's.yaml'), vocabulary, problems);
  problems.check();
  return suite;
}

function mistakes(text) {
  try {
    read(text);
    return [];
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return error.message.split('\n');
  }
}

const withSteps = (...steps) => `tests:\n  - name: t\n    steps:\n${steps.map((step) => `      - ${step}\n`).join('')}`;
const opened = 'open: { path: /x, as: dev }';

t.test('every mistake is reported at once, with its place and a suggestion', async (t) => {
  const text = `profile: debgu
timeout: 30
vm: { memory: 512, cpu: 2 }
tests:
  - name: one
    steps:
      - run: "true"
        expct: { exit: 1 }
      - open: { path: /x, as: dev, flags: [rdonyl] }
      - read: { fd: dve, count: 010 }
        expect: { errno: EBUSI, data: }
  - steps: [{ rnu: x }]
`;
  t.strictSame(mistakes(text), [
    's.yaml:1:10: "profile" cannot be "debgu"; did you mean "debug"?',
    's.yaml:2:10: "timeout" needs a unit; write 30s or 30ms',
    's.yaml:3:15: "memory" needs a unit; write 512M or 512G',
    's.yaml:3:20: unknown key "cpu"; did you mean "cpus"?',
    's.yaml:8:9: unknown key "expct"; did you mean "expect"?',
    's.yaml:9:44: "flags" cannot be "rdonyl"; did you mean "rdonly"?',
    's.yaml:10:21: no step before this opens "dve"; did you mean "dev"?',
    's.yaml:10:33: "count" has a leading zero; write 10, or 0o10 for octal',
    's.yaml:11:26: "errno" cannot be "EBUSI"; did you mean "EBUSY"?',
    's.yaml:11:33: "data" is empty; give it a plain value or a map, or "" for no text',
    's.yaml:12:5: "name" is missing',
    's.yaml:12:15: unknown key "rnu"; did you mean "run"?',
  ]);
});

t.test('what could only pass falsely is refused', async (t) => {
  const cases = [
    [withSteps('{ run: x, expect: { stdout: {} } }'), /would match anything/],
    [withSteps('{ run: x, expect: { stdout: { contains: "" } } }'), /would match anything/],
    [withSteps('{ run: x, expect: { stdout: { matchs: a } } }'), /did you mean "matches"/],
    [withSteps('{ run: x, stdout: a }'), /goes under "expect"/],
    [withSteps('{ run: x, expect: { errno: EPERM } }'), /unknown key "errno"/],
    [withSteps('{ run: x, expect: }'), /"expect" is empty/],
    [withSteps('{ run: x, log: y }'), /one verb/],
    [withSteps('{ run: x, run: y }'), /"run" is given twice/],
    [withSteps('{ log: x, expect: { exit: 1 } }'), /takes no "expect"/],
    [withSteps('run: ! grep -q x y'), /drops a leading "!"/],
    [withSteps('run:'), /"run" is empty/],
    [withSteps('repeat: { times: 0, steps: [run: x] }'), /must be from 1/],
    [withSteps(opened, 'write: { fd: dev }'), /either "data" or "hex"/],
    [withSteps(opened, 'lseek: { fd: dev, offset: 18446744073709551616 }'), /must be from -9223372036854775808/],
    [withSteps('parallel: { a: [run: x], b: { cpu: 2, steps: [run: y] } }'), /CPUs 0 to 1/],
    [withSteps('repeat: { times: 2, steps: [interleave: { a: [run: x], b: [run: y] }] }'), /at its top level/],
    ['tests: [{ name: t, steps: [] }]', /at least one step/],
    ['tests: []', /at least one test/],
    ['', /must be a map/],
    ['tests: [{ name: t, for: [], steps: [run: x] }]', /"for" is empty/],
    ['tests: [{ name: t, for: [{ a: 1 }, { b: 2 }], steps: [run: x] }]', /this row has no "b"/],
    ['tests: [{ name: t, steps: [run: x] }, { name: t, steps: [run: y] }]', /called "t" too/],
    [`findings: { allow: [{ reason: known }] }\n${withSteps('run: x')}`, /fits any finding/],
    [`version: 2\n${withSteps('run: x')}`, /needs a newer kernrig/],
    [`modules: [./nowhere]\n${withSteps('run: x')}`, /nowhere, which does not exist/],
    [`${withSteps('run: x')}---\n${withSteps('run: y')}`, /one YAML document/],
  ];
  for (const [text, pattern] of cases) t.match(mistakes(text).join('\n'), pattern, String(pattern));
});

t.test('text is taken as typed, and integers keep 64 bits', async (t) => {
  const { steps } = read(
    withSteps(
      '{ run: true, expect: { stdout: 1.10, stderr: { hex: 0010 } } }',
      opened,
      '{ lseek: { fd: dev, offset: 0x10 }, expect: { ret: 7540113804746346429 } }',
    ),
  ).tests[0];
  t.equal(steps[0].action.summary, 'run true');
  t.strictSame(steps[0].action.uses.matchers, [undefined, { equals: '1.10' }, { hex: Buffer.of(0, 16) }]);
  t.equal(steps[2].action.summary, 'lseek dev to 16');
  t.strictSame(steps[2].action.uses.matchers[0], { equals: 7540113804746346429n });
});

t.test('"for" replaces declared names only', async (t) => {
  const { tests } = read(`tests:
  - name: F($k)
    for: [{ k: 1, v: $k }, { k: 2, v: x }]
    steps: [run: "echo $k $\{k}0 $kk $v $HOME $$k $constructor"]
  - name: same
    for: { a: [x, y], n: { from: 9, to: 10 } }
    steps: [run: echo]
  - name: plain
    steps: [run: echo $$]
`);
  t.strictSame(
    tests.map(({ name }) => name),
    ['F(1)', 'F(2)', 'same (a=x, n=9)', 'same (a=x, n=10)', 'same (a=y, n=9)', 'same (a=y, n=10)', 'plain'],
  );
  t.equal(tests[0].steps[0].action.summary, 'run echo 1 10 $kk $k $HOME $k $constructor');
  t.equal(tests[6].steps[0].action.summary, 'run echo $$');
});

t.test('spellings that people use give the same suite', async (t) => {
  for (const memory of ['512M', '512MB', '512m', '512 MiB', '0.5G'])
    t.equal(read(`vm: { memory: ${memory} }\n${withSteps('run: x')}`).vm.memory, 512);
  for (const option of ['CONFIG_KUNIT=y', 'KUNIT=y', 'KUNIT', 'kunit=Y', '"CONFIG_KUNIT = y"']) {
    t.match(read(`kconfig: [${option}]\n${withSteps('run: x')}`).kconfig, [{ name: 'KUNIT', value: 'y' }]);
  }
  for (const errno of ['EBUSY', 'ebusy', '-EBUSY', '16'])
    t.strictSame(mistakes(withSteps(`{ ${opened}, expect: { errno: ${errno} } }`)), []);
  const merged = read(
    `modules: ${greeter}\ntests:\n  - &base { name: a, timeout: 2m, steps: [run: x] }\n  - { <<: *base, name: b }`,
  );
  t.match(merged, {
    modules: [{ path: greeter, load: true }],
    tests: [{ name: 'a' }, { name: 'b', timeout: 120_000 }],
  });
});

t.test('a file reads the same however it was saved', async (t) => {
  const text =
    'name: 世界\ntests:\n  - name: t\n    steps:\n      - run: |\n          a\n          b\n        expect: { stdout: é }\n';
  const folder = folderWith(t, {
    'plain.yaml': text,
    'crlf.yaml': text.replaceAll('\n', '\r\n'),
    'bom.yaml': `\ufeff${text}`,
    'unended.yaml': text.trimEnd(),
    'le.yaml': Buffer.from(`\ufeff${text}`, 'utf16le'),
    'be.yaml': Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
    'latin1.yaml': Buffer.from(text.replace('世界', 'x'), 'latin1'),
    'large.yaml': `#${'x'.repeat(2 ** 20)}`,
  });
  const load = (name) => readSuites([join(folder, `${name}.yaml`)], vocabulary)[0];
  for (const name of ['plain', 'crlf', 'bom', 'unended', 'le', 'be']) {
    t.match(
      load(name),
      {
        name: '世界',
        tests: [
          {
            steps: [
              { at: { line: 5 }, action: { summary: /^run a …$/, uses: { matchers: [undefined, { equals: 'é' }] } } },
            ],
          },
        ],
      },
      name,
    );
  }
  t.throws(() => load('latin1'), /latin1.yaml:8:27: this is not valid UTF-8/);
  t.throws(() => load('large'), /larger than the limit of 1 MiB/);
});

t.test('what pasting does to a file is named', async (t) => {
  const text = withSteps('run: x');
  t.match(mistakes(`\`\`\`yaml\n${text}\`\`\`\n`)[0], "1:1: remove this line, which is Markdown's");
  t.match(mistakes(`name:\u00a0x\n${text}`).join(), '1:6: this only looks like a space');
  t.match(mistakes(`name\uff1ax\n${text}`).join(), '1:5: a full-width colon');
  t.match(mistakes(text.replace('    steps', '\tsteps')).join(), '3:1: a tab; indent with spaces');
});

t.test('limits refuse a file that would not end', async (t) => {
  const laughs = Array.from({ length: 12 }, (_, n) => `k${n}: &k${n} [${Array(9).fill(n ? `*k${n - 1}` : 'x')}]`).join(
    '\n',
  );
  t.match(mistakes(laughs), [/past the limit of 1,000,000 values/]);
  t.match(mistakes(`a: ${'['.repeat(100_000)}`), [/deeper than the limit of 32/]);
  t.match(mistakes('a: &a [*a]'), [/deeper than the limit of 32/]);
  t.match(mistakes('tests: [{ name: t, for: { k: { from: 0, to: 99999999999 } }, steps: [run: x] }]'), [
    /limit of 10,000/,
  ]);
  t.match(
    mistakes('tests: [{ name: t, for: { a: { from: 0, to: 999 }, b: { from: 0, to: 999 } }, steps: [run: x] }]'),
    [/limit of 10,000/],
  );
});

t.test('every way of multiplying a spec counts', async (t) => {
  const many = (count, item) => Array.from({ length: count }, (_, at) => item(at)).join(', ');
  const [upTo100, upTo9999] = ['{ from: 1, to: 100 }', '{ from: 1, to: 9999 }'];
  const rows = (table, step = 'run: x') => `tests: [{ name: t, for: { ${table} }, steps: [${step}] }]`;
  const sweep = (run, more = '') => `measure: { run: ${run}, sweep: { a: ${upTo100}, b: ${upTo100} }${more} }`;
  const cases = {
    'for, by sweep': [rows(`k: ${upTo9999}`, sweep('x $a $b')), /limit of 1,000,000 values/],
    'sweep, by a long command': [withSteps(sweep(`${'x'.repeat(100_000)} $a $b`)), /limit of 64 MiB/],
    'for, by many names': [rows(`k: ${upTo9999}, ${many(500, (at) => `v${at}: x`)}`), /limit of 1,000,000 values/],
    'for, by a long value': [rows(`k: ${upTo9999}, v: ${'x'.repeat(100_000)}`), /limit of 64 MiB/],
    'many ranges': [rows(many(3000, (at) => `v${at}: ${upTo9999}`)), /limit of 10,000/],
    "for, by the suite's keys": [
      `collect: [${many(2000, (at) => `/f${at}`)}]\n${rows(`k: ${upTo9999}`)}`,
      /limit of 1,000,000 values/,
    ],
    'sweep, by rounds': [withSteps(sweep('x $a $b', ', rounds: 100, warmup: 1')), /1,010,000 runs/],
    'sweep, by repeat': [withSteps(`repeat: { times: 101, steps: [${sweep('x $a $b')}] }`), /1,010,000 runs/],
    'repeat, by repeat': [
      withSteps(
        'repeat: { times: 1001, steps: [parallel: { a: [run: x], b: [repeat: { times: 1000, steps: [run: x] }] }] }',
      ),
      /1,001,000 runs/,
    ],
  };
  for (const [name, [text, pattern]] of Object.entries(cases)) t.match(mistakes(text), { length: 1, 0: pattern }, name);
  t.strictSame(mistakes(withSteps('repeat: { times: 1000, steps: [repeat: { times: 1000, steps: [run: x] }] }')), []);
});

const below = (...lines) => lines.join('\n          ');
const expecting = (matcher) => `run: x\n        expect:\n          stdout:\n            ${matcher}`;

t.test('what YAML would misread is refused, with the spelling to use', async (t) => {
  for (const [step, pattern] of [
    [below('run:', 'mkdir /a', 'test -d /b'), /joins these lines into one command; write "run: \|"/],
    [below('ktap: echo a', 'false'), /write "ktap: \|"/],
    [below('run: "echo a', 'false"'), /joins these lines/],
    [below('run: echo a \\', '--flag'), /joins these lines/],
    [below('log: one', 'two'), /joins these lines into one line/],
    [below('run: echo a', '- log b'), /"- log b" is indented too far/],
    [below('run: echo a', '- log: b'), /indent the next line less/],
    [below('run: >', 'echo a', '- run: "false"'), /"- run: "false"" is indented too far/],
    [below('run: |', 'echo a', 'expect: { exit: 1 }'), /is indented too far/],
    [expecting('contains: port #2 is up'), /write 'port #2 is up', or put a space after/],
    [expecting('matches: a #include'), /write 'a #include'/],
    [expecting('contains: ok 1 probe # SKIP'), /write 'ok 1 probe # SKIP'/],
    [expecting('contains: &dev->lock held'), /drops "&dev->lock" as an anchor/],
    ["run: grep -q 'a # b' /f", /write 'grep -q ''a # b'' \/f'$/],
    ['run: echo port #2 >/dev/x', /takes the rest for a comment/],
  ])
    t.match(mistakes(withSteps(step)).join('\n'), new RegExp(pattern, 'm'), step);
});

t.test('comments and long lines as people write them are accepted', async (t) => {
  for (const step of [
    'run: echo a # 3 times is enough',
    'run: echo a #no space',
    `run: echo "it's" # that's it`,
    'run: echo $# a#b',
    below('run: dmesg |', 'grep -q a &&', 'ls', '-l', '>/dev/null'),
    below('run: >-', 'echo a', 'b'),
    below('run: |', 'cat <<E', '- run: x', '\tE'),
    'run: x\n        name: a long\n          name\n        timeout: 5s #5 is plenty',
    expecting('contains: up # the port'),
    expecting("contains: can't # it's busy"),
    expecting('contains: "port #2" #quoted'),
    '{ run: &line echo a, expect: { stdout: *line } }',
  ])
    t.strictSame(mistakes(withSteps(step)), [], step);
});

t.test('a tab is named as a tab, and as nothing else', async (t) => {
  const long = `tests:\n${'\t- name: t\n\t\tsteps:\n\t\t\t- run: x\n'.repeat(40)}`;
  for (const text of [long, 'tests:\n  - name: t\n    steps:\n\t\t- run: x', withSteps('run: |\n\t  x')])
    t.strictSame([...new Set(mistakes(text).map((line) => line.replace(/^\S+ /, '')))], ['a tab; indent with spaces']);
});

const seeded = { seed: 20_261_225, numRuns: 400 };

t.test('any document gives a suite or placed mistakes, and never a crash', async (t) => {
  const words = [
    ...Object.keys(verbs),
    ...'name steps tests for expect fd as path count times a b stdout ret min from to vm cpus findings allow kind requires kconfig kernel modules programs sources files timeout verify constructor'.split(
      ' ',
    ),
  ];
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom(null, 1, '1s', '$a', ...words),
      fc.array(tie('value'), { maxLength: 3 }),
      tie('map'),
    ),
    map: fc.dictionary(fc.constantFrom(...words), tie('value'), { maxKeys: 3 }),
  }));
  const step = fc.dictionary(fc.constantFrom(...Object.keys(verbs), 'expect'), value, { maxKeys: 2 });
  const test = fc.record(
    { name: fc.constant('t'), steps: fc.array(step), for: value, findings: value, requires: value },
    { requiredKeys: ['steps'] },
  );
  const suite = fc.record(
    { tests: fc.array(test, { maxLength: 2 }), modules: value, programs: value, vm: value, files: value },
    { requiredKeys: ['tests'] },
  );
  const text = fc.oneof(
    suite.map((it) => stringify(it)),
    fc.string({ unit: fc.constantFrom(...'ab:-[]{},&*!|>"\'#? \n') }),
  );
  const placed = (source) => mistakes(source).every((line) => /^s\.yaml:\d+:\d+: \S/.test(line));
  t.doesNotThrow(() => fc.assert(fc.property(text, placed), { ...seeded, numRuns: 600 }));
});

t.test('any expected text survives the reader', async (t) => {
  const survives = (stdout) =>
    read(withSteps(`{ run: x, expect: { stdout: ${JSON.stringify(stdout)} } }`)).tests[0].steps[0].action.uses
      .matchers[1].equals === stdout;
  t.doesNotThrow(() => fc.assert(fc.property(fc.string({ unit: 'binary' }), survives), seeded));
});
