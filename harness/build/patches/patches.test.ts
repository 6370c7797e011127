import { existsSync, lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { folderWith, writeFiles } from '../../testing/cli.js';
import { prepareSource } from '../sources/source-tree.js';
import { patchText } from './patches.js';

const files = { 'mm/a.c': 'one\n\ttwo = 2;\nthree\n\nfour\nfive\nsix\n', 'mm/b.c': 'b\n', 'scripts/run': 'run\n' };
const change = (from, to, path = 'mm/a.c') =>
  `--- a/${path}\n+++ b/${path}\n@@ -1,3 +1,3 @@\n one\n-${from}\n+${to}\n three\n`;
const create = (path, text, mode = '100644') =>
  `diff --git a/${path} b/${path}\nnew file mode ${mode}\n--- /dev/null\n+++ b/${path}\n@@ -0,0 +1 @@\n+${text}\n${mode === '120000' ? '\\ No newline at end of file\n' : ''}`;
const remove = (path, text) =>
  `diff --git a/${path} b/${path}\ndeleted file mode 100644\n--- a/${path}\n+++ /dev/null\n@@ -1 +0,0 @@\n-${text}\n`;

/** A build tree whose source is not a git repository, with a function that applies patches to it. */
function patchable(t) {
  const tree = folderWith(t);
  const source = { id: 'x', description: 'the source', checkOut: async (folder) => writeFiles(folder, files) };
  const named = (text, at) => ({ name: `patch ${at + 1}`, content: Buffer.from(text) });
  const src = join(tree, 'src');
  const all = () => readdirSync(src, { recursive: true }).filter((path) => !lstatSync(join(src, path)).isDirectory());
  return {
    src,
    apply: (...patches) => prepareSource(tree, source, patches.map(named)),
    content: () => Object.fromEntries(all().map((path) => [path, readFileSync(join(src, path), 'utf8')])),
  };
}

t.test('renames, new files and modes apply to a source that is no git tree, and are undone', async (t) => {
  const { src, apply, content } = patchable(t);
  const executable = () => (lstatSync(join(src, 'scripts/run')).mode & 0o100) !== 0;
  await apply(
    'diff --git a/mm/b.c b/lib/c.c\nsimilarity index 100%\nrename from mm/b.c\nrename to lib/c.c\n',
    `diff --git a/scripts/run b/scripts/run\nold mode 100644\nnew mode 100755\n${create('mm/b.c/d.c', 'd')}`,
    change('\ttwo = 2;', '2').replace(/ [ab]\//g, ' '),
  );
  t.strictSame(content(), {
    'lib/c.c': 'b\n',
    'mm/a.c': files['mm/a.c'].replace('\ttwo = 2;', '2'),
    'mm/b.c/d.c': 'd\n',
    'scripts/run': 'run\n',
  });
  t.ok(executable());
  await apply();
  t.strictSame(content(), files);
  t.notOk(executable());
});

t.test('each way of not fitting is told apart, with its file and hunk', async (t) => {
  const { apply, content } = patchable(t);
  const good = change('\ttwo = 2;', 'long line');
  const second = '@@ -5,3 +5,3 @@\n four\n-5\n+V\n six\n';
  const cases = {
    'applied already': [
      [good, good],
      /^patch 2 .* there already\n {2}mm\/a.c: hunk 1 \(@@ -1,3 \+1,3 @@, line 3 of the patch\) is applied already$/,
    ],
    'a series that is in, and overwrites itself': [
      [change('x', 'y'), change('y', '\ttwo = 2;')],
      /^patch 1 .* there already/,
    ],
    'one hunk applied already': [
      [good + second.replace('V', 'five')],
      /hunk 2 \(@@ -5,3 \+5,3 @@, line 8 .*\) is applied already$/,
    ],
    'tabs made spaces': [
      [good.replace('\t', '        ')],
      /mm\/a.c: hunk 1 .* mangled by a mailer: it would fit but for/,
    ],
    'no-break spaces': [[good.replace('two =', 'two\u00a0=')], /hunk 1 .* mangled by a mailer/],
    'undecoded quoted-printable': [[good.replace('= 2', '=3D 2')], /hunk 1 .* mangled by a mailer/],
    'a wrapped line': [
      [good.replace('long line', 'long\nline')],
      /is damaged:\n {2}mm\/a.c: hunk 1 .* mangled by a mailer: line 7 is the rest of a wrapped line$/,
    ],
    'a lost leading space': [[good.replace(' three', '\tthree')], /hunk 1 .* line 7 lost its leading space$/],
    'cut short': [[good.replace(' three\n', '')], /hunk 1 .* cut short/],
    'a conflict': [
      [change('\ttwo = 2;', 'ours'), good],
      /^patch 2 .*\n {2}mm\/a.c: hunk 1 .* fits the source, but conflicts with patch 1$/,
    ],
    'two makers of a file': [
      [create('n.c', '1'), create('n.c', '2')],
      /n.c: hunk 1 .* conflicts with patch 1, which makes the same file/,
    ],
    'another source': [[good + second], /mm\/a.c: hunk 2 .* does not fit$/],
    'a missing file': [[change('a', 'b', 'mm/z.c')], /mm\/z.c: hunk 1 .* finds no such file$/],
  };
  for (const [name, [patches, message]] of Object.entries(cases)) await t.rejects(apply(...patches), { message }, name);
  await apply();
  t.strictSame(content(), files, 'and none leaves a trace');
});

t.test('a patch reaches nothing outside the tree, when it is applied or undone', async (t) => {
  const { src, apply, content } = patchable(t);
  const outside = folderWith(t, { 'b.c': 'mine\n' });
  const link = (path) => create(path, outside, '120000');
  const refused = {
    'a parent folder': [create('../escaped', 'x')],
    'a rename': ['diff --git a/mm/b.c b/../escaped\nsimilarity index 100%\nrename from mm/b.c\nrename to ../escaped\n'],
    'a link of an earlier patch': [link('door'), create('door/new', 'x')],
    'a link of its own': [link('door') + create('door/new', 'x')],
    'a removal through its link': [link('door') + remove('door/b.c', 'mine')],
  };
  for (const [name, patches] of Object.entries(refused))
    await t.rejects(
      apply(...patches),
      { message: /outside the kernel's tree|beyond a symbolic link|finds no such file/ },
      name,
    );
  await apply(create('door/b.c', 'x'), remove('door/b.c', 'x'), link('door'));
  await apply(remove('scripts/run', 'run'), link('scripts'));
  await apply();
  t.strictSame(content(), files);
  t.strictSame(readdirSync(outside), ['b.c']);
  t.equal(readFileSync(join(outside, 'b.c'), 'utf8'), 'mine\n');
  t.notOk(existsSync(join(src, '../escaped')));
});

t.test('a patch keeps its bytes, and UTF-16 needs a byte order mark', async (t) => {
  const text = change('caf\xe9', 'a\0b');
  t.equal(patchText(Buffer.from(text, 'latin1'), 'p'), text);
  t.equal(patchText(Buffer.from(`\xef\xbb\xbf${text}`, 'latin1'), 'p'), text);
  const toCrlf = change('a', 'é\r');
  t.equal(patchText(Buffer.from(`\ufeff${toCrlf}`, 'utf16le'), 'p'), Buffer.from(toCrlf).toString('latin1'));
  t.throws(() => patchText(Buffer.from(toCrlf, 'utf16le'), 'p'), /p:1:2: .*UTF-16 without a byte order mark/);
});
