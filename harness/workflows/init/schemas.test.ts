import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import t from 'tap';
import { parse } from 'yaml';
import { packageFile } from '../../base/package-files.js';
import { verbs } from '../../run/steps/verbs.js';
import { parseSuite } from '../../spec/suite/suite.js';
import { findSuiteFiles } from '../../spec/suite/suite-files.js';
import { Problems } from '../../spec/yaml/problems.js';
import { schemaFiles } from './schemas.js';

const ajv = new Ajv({ allowUnionTypes: true, strictTypes: false, code: { optimize: false } });
const schemas = Object.values(schemaFiles()).map((text) => JSON.parse(text));
const [suite, project] = schemas.map((schema) => ajv.compile(schema));
const fits = (validate, text) => validate(parse(text, { merge: true, maxAliasCount: -1 }));

function lints(text) {
  const problems = new Problems();
  parseSuite(text, packageFile('suites/x.yaml'), { verbs, profiles: ['debug', 'own'] }, problems);
  try {
    problems.check();
    return true;
  } catch {
    return false;
  }
}

const withStep = (step) => `tests: [{ name: t, steps: [open: { path: /dev/x, as: f }, ${step}] }]`;
const withKey = (key) => `${key}\n${withStep('run: ls')}`;

t.test('every file of this project fits', async (t) => {
  for (const file of findSuiteFiles([packageFile('suites')]))
    t.ok(fits(suite, readFileSync(file, 'utf8')), file, { errors: suite.errors });
  t.ok(fits(project, readFileSync(packageFile('kernrig.yaml'), 'utf8')), 'kernrig.yaml', { errors: project.errors });
});

t.test('no key is left without a schema', async (t) => {
  const open = [];
  const visit = (node, path) => {
    if (JSON.stringify(node) === '{}') open.push(path);
    else if (typeof node === 'object') for (const [key, value] of Object.entries(node)) visit(value, `${path}/${key}`);
  };
  for (const schema of schemas) visit(schema, schema.title);
  t.same(open, [], 'give a key that is read later its schema in cli/schemas.ts');
});

t.test('what lint takes, an editor takes', async (t) => {
  for (const text of [
    withKey('profile: own'),
    withKey('kconfig: CONFIG_KUNIT=y'),
    withKey('timeout: 1.5 min'),
    withKey('vm: { cpus: 0x2 }'),
    withKey('modules: { path: ../kmod/fibdrv, load: No, params: { a: [1, 2] } }'),
    withStep('{ run: true, expect: { stdout: 1.10, signal: segv } }'),
    withStep('open: { path: /dev/x, flags: [O_RDONLY, NonBlock] }'),
    withStep('parallel: { a: [close: { fd: f }], b: { cpu: 1, steps: [ktap: { kselftest: [size] }] } }'),
    'tests: [{ name: t, for: { n: [1], d: [1s] }, timeout: $d, steps: [repeat: { times: $n, steps: [run: ls] }] }]',
  ])
    t.same({ lint: lints(text), schema: fits(suite, text) }, { lint: true, schema: true }, text);
  for (const text of [
    '',
    'runners: { lab: { host: lab, mode: as-is } }',
    'matrix: { profile: [debug, own], shards: 2 }',
  ])
    t.ok(fits(project, text), text);
});

t.test('mistakes are marked', async (t) => {
  for (const text of [
    'name: no tests',
    'tests: []',
    'tests: [{ name: t }]',
    'tests: [steps: [run: ls]]',
    withKey('modlues: []'),
    withKey('kind: quick'),
    withKey('timeout: 30'),
    withKey('vm: { cpus: 0 }'),
    withKey('requires: { kernal: ">=6" }'),
    withKey('findings: { expect: { kind: warnning } }'),
    withKey('modules: [params: { a: 1 }]'),
    withStep('name: no verb'),
    withStep('{ run: ls, close: { fd: f } }'),
    withStep('{ run: ls, expct: {} }'),
    withStep('{ run: ls, expect: { errno: EPERM } }'),
    withStep('{ run: ls, expect: { stdout: { contain: x } } }'),
    withStep('{ log: x, expect: {} }'),
    withStep('read: { fd: f }'),
    withStep('open: { path: /dev/x, flags: [readonly] }'),
    withStep('repeat: { times: 2, steps: [rnu: ls] }'),
    withStep('parallel: { a: [run: ls], b: { cpus: 1, steps: [run: ls] } }'),
    withStep('ktap: { from: dmesg }'),
  ])
    t.same({ lint: lints(text), schema: fits(suite, text) }, { lint: false, schema: false }, text);
  for (const text of [
    'kernal: next',
    'runners: { lab: { mode: boot } }',
    'mirrors: { nxt: x }',
    'patches: { a: b }',
    'matrix: { shards: many }',
  ])
    t.notOk(fits(project, text), text);
});
