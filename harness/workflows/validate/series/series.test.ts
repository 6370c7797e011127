import { chmodSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import t from 'tap';
import { folderWith, writeFiles } from '../../../testing/cli.js';
import { filesUnder, testGit } from '../../../testing/git.js';
import { mainPatch, tinyTree } from '../../../testing/tiny-kernel.js';
import { parseSubject } from './mail.js';
import { readSeries } from './series.js';

const { signal } = new AbortController();
const diffs = [mainPatch('second', '\tx = "é";'), mainPatch('\tx = "é";', 'two'), mainPatch('two', 'three')];
const mail = (subject, body, headers = '') =>
  `From mboxrd@z Thu Jan  1 00:00:00 1970\nFrom: kernrig <kernrig@example.invalid>\nSubject: ${subject}\n${headers}\n${body}\n`;
const body = (number) => `Why.\n\nFrom now on, at 10:30:00 in 2026\nit works.\n---\n${diffs[number - 1]}`;
const patch = (number, tag = 'PATCH') => mail(`[${tag} ${number}/3] step ${number}`, body(number));
const commit = 'a'.repeat(40);
const cover = mail('[PATCH 0/3] three steps', `Interdiff:\n${mainPatch('a', 'b')}\nbase-commit: ${commit}`);
const whole = [1, 2, 3].map((number) => patch(number));

async function read(t, files, args = Object.keys(files)) {
  const root = folderWith(t, files);
  return readSeries(
    args.map((name) => join(root, name)),
    undefined,
    signal,
  );
}
const diffsOf = ({ patches }) => patches.map(({ diff }) => `${Buffer.from(diff, 'latin1').toString().trimEnd()}\n`);

t.test('a series is the same however it was mailed and saved', async (t) => {
  const encoded = (number, how, text) =>
    mail(
      `=?utf-8?q?=5BPATCH_${number}/3=5D?=\n step ${number}`,
      text,
      `Content-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: ${how}\n`,
    );
  const base64 = (text) => Buffer.from(text).toString('base64').replace(/.{76}/g, '$&\n');
  const quoted = body(1)
    .replaceAll('=', '=3D')
    .replace('é', '=C3=A9')
    .replace('\t', '=09')
    .replace('-second', '-sec=\nond');
  const attached = mail(
    '[PATCH 3/3] step 3',
    `--b\nContent-Type: text/plain\n\nSee the file.\n--b\nContent-Type: text/x-patch\nContent-Transfer-Encoding: base64\n\n${base64(diffs[2])}\n--b--`,
    'Content-Type: multipart/mixed; boundary="b"\n',
  );
  const inReply = 'In-Reply-To: <1@example.invalid>\n';
  const replies = [
    mail('Re: [PATCH 2/3] step 2', `${body(2).replace(/^/gm, '> ')}\nRather:\n${mainPatch('c', 'd')}`, inReply),
    mail('Re: [PATCH 0/3] three steps', 'Thanks.', `${inReply}Content-Type: text/plain; charset=unknown-8bit\n`),
    mail('[PATCH] a follow-up', mainPatch('e', 'f'), inReply),
  ];
  const thread = [whole[2], ...replies, whole[0], cover, whole[1], `${whole[0]}-- \nthe list's footer\n`].join('');
  const mailboxes = {
    thread,
    crlf: thread.replaceAll('\n', '\r\n'),
    gzip: gzipSync(thread),
    utf16: Buffer.from(`\ufeff${thread}`, 'utf16le'),
    gmail: thread.replaceAll('mboxrd@z Thu Jan  1 00:00:00 1970', '17@xxx Thu Jan 01 00:00:00 +0000 2026'),
    mime: [
      cover,
      attached,
      encoded(2, 'base64', base64(body(2).replaceAll('\n', '\r\n'))),
      encoded(1, 'quoted-printable', quoted),
    ].join(''),
  };
  for (const [name, content] of Object.entries(mailboxes)) {
    const series = await read(t, { mbox: content });
    t.strictSame(diffsOf(series), diffs, name);
    t.match(series, {
      title: 'three steps',
      base: { commit },
      patches: [1, 2, 3].map((it) => ({ subject: `step ${it}` })),
    });
  }
  t.match((await read(t, { thread })).notes, [/"a follow-up" is left out/, /"step 2" is left out/]);

  const files = {
    'p/0000-cover.patch': cover,
    'p/c.patch': whole[0],
    'p/b.eml': whole[1].replace(/.*\n/, ''),
    'p/a.patch': whole[2],
  };
  t.strictSame(
    diffsOf(await read(t, { ...files, 'p/notes.txt': 'x', 'p/a.patch~': patch(3, 'PATCH v9') }, ['p'])),
    diffs,
    'a folder',
  );
  t.strictSame(diffsOf(await read(t, files, Object.keys(files).sort())), diffs, 'its files, as a shell lists them');
  t.strictSame(
    diffsOf(await read(t, { 'm/cur/1:2,S': whole[1], 'm/cur/2': whole[2], 'm/new/3': whole[0] }, ['m'])),
    diffs,
    'a maildir',
  );
  t.strictSame(
    diffsOf(
      await read(t, { 'q/series': '# why\nz\r\ny -p1\nx', 'q/z': diffs[0], 'q/y': diffs[1], 'q/x': diffs[2] }, ['q']),
    ),
    diffs,
    'quilt',
  );
  t.strictSame(diffsOf(await read(t, { z: diffs[0], a: diffs[1] })), diffs.slice(0, 2), 'bare diffs, as given');
  t.strictSame(diffsOf(await read(t, { one: whole[1] })), [diffs[1]], 'one patch of several, by name');
  const versions = await read(t, {
    mbox: [mail('[PATCH] old', mainPatch('g', 'h')), ...[3, 1, 2].map((it) => patch(it, 'RFC PATCH net v2'))].join(''),
  });
  t.strictSame([diffsOf(versions), versions.notes.length], [diffs, 1], 'the newest version');
});

t.test('subjects', async (t) => {
  t.match(parseSubject('[PATCHv3 6.1/6.6 02/10] a: 1/2 of v4'), {
    version: 3,
    number: 2,
    total: 10,
    subject: 'a: 1/2 of v4',
  });
  t.strictSame(parseSubject('[PATCH v6.12] re: x').version, 1);
  t.match(parseSubject('[EXT] RE: [PATCH 1/2] x'), { reply: true });
  t.match(parseSubject('[PATCH] sv: a driver'), { reply: false, subject: 'sv: a driver' });
});

t.test('what is not a whole series is refused', async (t) => {
  const cases = [
    [cover + whole[0] + whole[2], /lacks patch 2\/3;/],
    [whole.join('') + mail('[PATCH 1/3] other', diffs[2]), /two patches numbered 1, "step 1" and "other"/],
    [whole[0] + whole[1] + mail('[PATCH 3/3] step 3', '<html>'), /patch 3\/3, "step 3", holds no diff/],
    [cover, /a cover letter and no patch/],
    ['Dear maintainer\n', /is not a patch/],
    ['', /is not a patch/],
    [gzipSync(whole.join('')).subarray(0, 40), /cannot be unpacked/],
  ];
  for (const [mbox, message] of cases) await t.rejects(read(t, { mbox }), { message }, `${message}`);
  await t.rejects(readSeries(['../absent.patch'], undefined, signal), { message: /no such file$/ });
  await t.rejects(readSeries(['a..b'], undefined, signal), { message: /give --kernel a git tree/ });
  await t.rejects(readSeries([], undefined, signal), { message: /name a patch/ });
});

t.test("a local tree's commits and uncommitted changes, whatever its settings", async (t) => {
  const tree = folderWith(t, tinyTree);
  const git = testGit(tree);
  const commitAs = async (subject, files) => {
    writeFiles(tree, files);
    await git('add', '.');
    await git('commit', '--allow-empty', '-m', subject);
    return git('rev-parse', 'HEAD');
  };
  await git('init');
  const root = await commitAs('start', {});
  for (const [key, value] of [
    ['diff.noprefix', 'true'],
    ['color.ui', 'always'],
    ['diff.external', 'false'],
  ])
    await git('config', key, value);
  await git('checkout', '-b', 'topic');
  const first = await commitAs('one', { 'other.c': Buffer.from('caf\xe9\n', 'latin1') });
  await commitAs('empty', {});
  const last = await commitAs(`two\n\nIt undoes this:\n${mainPatch('a', 'b')}`, { 'new.c': 'new\n' });
  await git('checkout', 'master');
  await commitAs('upstream', { 'include/version.h': 'two\n' });
  await git('checkout', 'topic');

  const range = await readSeries(['master..'], tree, signal);
  t.match(range, {
    base: { commit: root, tree },
    patches: [
      { subject: 'one', diff: /^\+caf\xe9$/m },
      { subject: 'two', diff: /^\+\+\+ b\/new.c/m },
    ],
  });
  t.equal(range.patches.length, 2);
  t.notMatch(range.patches[1].diff, /^--- a\/main.c/m, 'a diff that a message quotes is not applied');
  t.match(await readSeries([`${first}^!`], tree, signal), { base: { commit: root }, title: 'one' });
  await t.rejects(readSeries(['topic..topic'], tree, signal), { message: /holds no commit/ });
  await t.rejects(readSeries(['nope..'], tree, signal), { message: /has no commit "nope"/ });
  await t.rejects(readSeries(['HEAD'], tree, signal), { message: /write 'HEAD\^!'/ });
  await t.rejects(readSeries([], tree, signal), { message: /has no uncommitted changes/ });

  writeFiles(tree, { 'main.c': 'edited\n', 'fresh.c': 'fresh\n', 'build.log': 'noise\n' });
  chmodSync(join(tree, 'scripts/compile'), 0o755);
  rmSync(join(tree, 'new.c'));
  const before = [filesUnder(tree), readFileSync(join(tree, '.git/index'))];
  const { patches, base, notes } = await readSeries([tree], undefined, signal);
  t.strictSame(patches[0].diff.match(/(?<=^diff --git a\/)\S+/gm), ['fresh.c', 'main.c', 'new.c', 'scripts/compile']);
  t.match([base.commit, notes], [last, [/included: fresh.c$/]]);
  t.strictSame(
    [filesUnder(tree), readFileSync(join(tree, '.git/index'))],
    before,
    'the tree and its repository are only read',
  );

  await git('stash', '--include-untracked');
  await git('merge', '--no-edit', 'master');
  const merged = await readSeries(['master..topic'], tree, signal);
  t.strictSame(
    merged.patches.map(({ diff }) => diff.match(/(?<=^diff --git a\/)\S+/gm)),
    [['new.c', 'other.c']],
    'a merge brings nothing of upstream',
  );
});

t.test('a later version replaces its own patch, and no other', async (t) => {
  const files = {
    'p/1.patch': mail('[PATCH] mm: a', mainPatch('second', 'old')),
    'p/2.patch': mail('[PATCH v3] mm: a', diffs[0]),
    'p/3.patch': mail('[PATCH] net: b', diffs[1]),
  };
  t.strictSame(diffsOf(await read(t, files, ['p'])), diffs.slice(0, 2));
});
