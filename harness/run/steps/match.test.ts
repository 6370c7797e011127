import { join } from 'node:path';
import t from 'tap';
import { folderWith } from '../../testing/cli.js';
import { mismatch } from './match.js';

const text = (value, size) => ({ bytes: Buffer.from(value), size });

t.test('matchers', async (t) => {
  const cases = [
    [{ equals: 'a' }, text('a\n'), undefined],
    [{ equals: 'a\n' }, text('a'), undefined],
    [{ equals: 'a' }, text('a\n\n'), 'is "a\\n", expected "a"'],
    [{ equals: '\ufffd' }, text([0xff]), 'is hex ff, expected "\ufffd"'],
    [{ equals: 7540113804746346429n }, 7540113804746346428n, 'is 7540113804746346428, expected 7540113804746346429'],
    [{ contains: 'b', matches: /^c$/m }, text('ab\nc\n'), undefined],
    [{ contains: 'b', matches: /^d/m }, text('b'), 'is "b", which does not match /^d/'],
    [{ min: 9007199254740993n }, text('9007199254740992\n'), 'is 9007199254740992, expected at least 9007199254740993'],
    [{ min: 1n, max: 1.5 }, text('01.25'), undefined],
    [{ max: 5n }, text(''), 'is "", expected a number'],
    [{ hex: Buffer.of(0, 10) }, text([0]), 'is hex 00, expected hex 000a'],
    [{ contains: 'a' }, text('a', 9), undefined],
    [{ equals: 'a' }, text('a', 9), 'was cut after 1 of its 9 bytes, so it cannot be checked as a whole'],
  ];
  for (const [matcher, observed, expected] of cases) t.equal(await mismatch(matcher, observed, {}), expected);
});

t.test('an oracle passes a value only by returning true', async (t) => {
  const folder = folderWith(t, {
    'echo.mjs': 'export default async (value, { vars, with: extra }) => value === vars.k + extra.tail || "not k";',
    'truthy.mjs': 'export default () => 1;',
    'silent.mjs': 'export default () => {};',
    'throws.mjs': 'export default () => { throw new Error("oh"); };',
    'none.mjs': 'export const x = 1;',
  });
  const ask = (name, value) =>
    mismatch({ verify: { module: join(folder, `${name}.mjs`), with: { tail: '!' } } }, text(value), { k: '1' });
  t.equal(await ask('echo', '1!'), undefined);
  t.match(await ask('echo', '2!'), /echo.mjs: not k$/);
  t.match(await ask('truthy', ''), /returned 1, not true/);
  t.match(await ask('silent', ''), /returned undefined/);
  t.match(await ask('throws', ''), /throw: oh/);
  await t.rejects(ask('none', ''), /must have a function as its default export/);
});
