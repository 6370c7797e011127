import { join } from 'node:path';
import t from 'tap';
import { folderWith } from '../../../testing/cli.js';
import { readSeries } from './series.js';

const { signal } = new AbortController();

/** A mail whose id is also the line that its patch adds. The id's first letter names the file. */
function mail(id, subject, parent, more = '') {
  const diff = / 0\/|^Re:/.test(subject) ? '' : `---\n--- a/${id[0]}\n+++ b/${id[0]}\n@@ -1 +1 @@\n-old\n+${id}\n`;
  const thread = `Message-Id: <${id}@x>\n${parent ? `In-Reply-To: <${parent}@x>\n` : ''}`;
  return `From x Thu Jan  1 00:00:00 1970\nFrom: A <a@example.invalid>\nSubject: ${subject}\n${thread}${more}\nText.\n${diff}\n`;
}
const series = (tag = 'PATCH', suffix = '', coverTag = tag, parent = undefined) => [
  mail(`cover${suffix}`, `[${coverTag} 0/3] all${suffix}`, parent),
  ...['a', 'b', 'c'].map((id, at) => mail(id + suffix, `[${tag} ${at + 1}/3] do ${id}`, `cover${suffix}`)),
];
const v1 = series();
const coverless = [mail('a', '[PATCH 1/2] do a'), mail('b', '[PATCH 2/2] do b', 'a')];
const review = mail('review', 'Re: [PATCH 2/3] do b', 'b');

async function read(t, files) {
  const root = folderWith(t, files);
  const paths = Object.keys(files).map((name) => join(root, name));
  const found = await readSeries(paths, undefined, signal);
  return { ...found, ids: found.patches.map(({ diff }) => /^\+(\w+)$/m.exec(diff)[1]).join(' ') };
}

t.test('a patch that was sent again takes its place in its series', async (t) => {
  const dated = (day) => `Date: ${day} Jan 2026 10:00:00 +0000\n`;
  const cases = {
    numbered: ['a b2 c', ...v1, mail('b2', '[PATCH v2 2/3] do b', 'b')],
    'with no number': ['a b2 c', ...v1, mail('b2', '[PATCH v2] do b', 'b')],
    'as 1/1': ['a b2 c', ...v1, mail('b2', '[PATCH v2 1/1] do b', 'b')],
    'the first': ['a2 b c', ...v1, mail('a2', '[PATCH v2 1/3] do a', 'a')],
    'the first, with no cover letter': ['a2 b', ...coverless, mail('a2', '[PATCH v2 1/2] do a', 'a')],
    'below a review': ['a b2 c', ...v1, review, mail('b2', '[PATCH v2] do b better', 'review')],
    'below a review that is gone': [
      'a b2 c',
      ...v1,
      mail('b2', '[PATCH v2 2/3] do b', 'x', 'References: <b@x>\n <x@x>\n'),
    ],
    'below the cover letter': ['a b2 c', ...v1, mail('b2', '[PATCH v2 2/3] do b', 'cover')],
    'in no thread': ['a b2 c', ...v1, mail('b2', '[PATCH v2 2/3] do b')],
    'as RESEND': ['a b2 c', ...v1, mail('b2', '[PATCH RESEND 2/3] do b')],
    'with the same subject': ['a b2 c', ...v1, mail('b2', '[PATCH 2/3] do b', 'b')],
    'as v2.1': ['a b2 c', ...series('PATCH v2'), mail('b2', '[PATCH v2.1 2/3] do b', 'b')],
    'with no version': ['a b2 c', ...series('PATCH v2'), mail('b2', '[PATCH] do b', 'b')],
    twice: ['a b3 c', ...v1, mail('b2', '[PATCH v2] do b', 'b'), mail('b3', '[PATCH v3 2/3] do b', 'b2')],
    'two of them': ['a b2 c2', ...v1, mail('b2', '[PATCH v2] do b', 'b'), mail('c2', '[PATCH v3 3/3] do c', 'c')],
    'a lone patch': ['a2', mail('a', '[PATCH] do a'), mail('a2', '[PATCH RESEND] do a')],
    'a lone patch with a new subject': ['a2', mail('a', '[PATCH] do a'), mail('a2', '[PATCH v2] do it', 'a')],
    'by its date': [
      'a2 b',
      mail('a', '[PATCH 1/2] do a', '', dated(1)),
      coverless[1],
      mail('a2', '[PATCH 1/2] do a', '', dated(2)),
    ],
    'before a whole new version': ['a3 b3 c3', ...v1, mail('b2', '[PATCH v2] do b', 'b'), ...series('PATCH v2', '3')],
    'the whole as RESEND': ['a2 b2 c2', ...v1, ...series('PATCH', '2', 'PATCH RESEND')],
    'the whole as one patch': ['a2', ...v1, mail('a2', '[PATCH v2] all in one', 'cover')],
    'an added patch': ['a b c d', ...series('PATCH v2'), mail('d', '[PATCH 4/3] do d', 'c')],
    'an unrelated patch': ['a b c d', ...v1, mail('d', '[PATCH v2] do d')],
    'a follow-up': ['a b c', ...series('PATCH v2'), mail('b2', '[PATCH] tidy b', 'b')],
  };
  for (const [name, [wanted, ...mails]] of Object.entries(cases))
    for (const order of [mails, mails.toReversed()])
      t.equal((await read(t, { mbox: order.join('') })).ids, wanted, name);

  t.match(await read(t, { mbox: cases.numbered.slice(1).join('') }), {
    title: 'all',
    notes: { length: 1, 0: 'patch 2/3, "do b", was sent again as v2, and the later one is taken' },
  });
  const resent = mail('b2', '[PATCH v2 2/3] do b');
  t.equal((await read(t, { resent, c: v1[3], a: v1[1], b: v1[2] })).ids, 'a b2 c', 'files named one by one');
  t.equal((await read(t, { mbox: v1.join(''), resent })).ids, 'a b2 c', 'a mailbox and a file');
});

t.test('a version that only a part of the series states holds for all of it', async (t) => {
  const unthreaded = (mails) => mails.map((text) => text.replace(/^In-Reply-To.*\n/m, ''));
  for (const mails of [series('PATCH', '3', 'PATCH net v3'), series('PATCH v3', '3', 'PATCH')]) {
    t.match(await read(t, { mbox: mails.join('') }), { ids: 'a3 b3 c3', title: 'all3', notes: { length: 0 } });
    t.match(await read(t, { mbox: unthreaded(mails).join('') }), { ids: 'a3 b3 c3', title: 'all3' });
    t.match(await read(t, { mbox: [...series('PATCH v2'), ...mails].join('') }), { ids: 'a3 b3 c3', title: 'all3' });
  }
});

t.test('a new version with a gap is not filled from the old one', async (t) => {
  const [cover, a, b] = series('PATCH v2', '2', 'PATCH v2', 'cover');
  const cases = [
    [...v1, cover],
    [...v1, cover, b],
    [...v1, b],
    [...v1, a, b],
    [...v1, mail('a2', '[PATCH v2 1/3] do a', 'cover')],
    [...v1, mail('b2', '[PATCH v2 2/4] do b', 'b')],
  ];
  for (const mails of cases) await t.rejects(read(t, { mbox: mails.join('') }), { message: /lacks patch .* of v2;/ });
});
