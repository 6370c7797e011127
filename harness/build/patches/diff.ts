/** The lines are Latin-1 strings, which keep every byte. */
export interface Hunk {
  /** The hunk's position in its file, from 1. */
  number: number;
  /** `@@ -1,3 +1,4 @@`, and the line of the patch that holds it. */
  header: string;
  line: number;
  /** The starting line in the old file, according to the header. */
  start: number;
  before: string[];
  after: string[];
  /** In a damaged hunk, the first line of the patch that does not parse. */
  brokenAt?: number;
}

/** What a patch does to one file. A new file has no `from`, and a removed one no `to`. */
export interface FileDiff {
  from?: string;
  to?: string;
  hunks: Hunk[];
}

const topFolders =
  'arch block certs crypto Documentation drivers fs include init io_uring ipc kernel lib mm net rust samples scripts security sound tools usr virt';

/** Extracts a header's path, without git's quoting or diff's timestamp. */
function pathIn(text: string): string | undefined {
  const byte = (_: string, code: string): string =>
    code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : code;
  const bytes = /^"(.*)"/.exec(text)?.[1]?.replace(/\\([0-7]{3}|.)/g, byte) ?? text.replace(/\t.*/, '');
  return bytes === '/dev/null' ? undefined : Buffer.from(bytes, 'latin1').toString();
}

/** The `-p` level: 1 for `a/mm/slub.c`, or 0 if the paths start at the top of a kernel. */
export function stripLevel(patch: Buffer): 0 | 1 {
  const headers = patch.toString('latin1').matchAll(/^--- (.+)\n\+\+\+ (.+)\n@@ /gm);
  const paths = [...headers].flatMap(([, ...both]) => both.flatMap((text) => pathIn(text) ?? []));
  const atTop = (path: string): boolean =>
    !path.includes('/') || topFolders.split(' ').includes(path.split('/')[0] ?? '');
  return paths.length > 0 && paths.every(atTop) ? 0 : 1;
}

/** Reads the hunk whose header is `lines[at]`, and returns the index of its last line. */
function readHunk(lines: string[], at: number, file: FileDiff): number {
  const [header, start, old = '1', now = '1'] = /^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@/.exec(lines[at] ?? '') ?? [];
  if (!header) return at;
  const hunk: Hunk = {
    number: file.hunks.length + 1,
    header,
    line: at + 1,
    start: Number(start),
    before: [],
    after: [],
  };
  file.hunks.push(hunk);
  let last = at;
  while (hunk.before.length < Number(old) || hunk.after.length < Number(now)) {
    const text = lines[++last];
    // Git takes an empty line for an empty line of context.
    const mark = text === '' ? ' ' : text?.[0];
    if (mark === ' ' || mark === '-') hunk.before.push(text?.slice(1) ?? '');
    if (mark === ' ' || mark === '+') hunk.after.push(text?.slice(1) ?? '');
    if (mark && ' -+\\'.includes(mark) && hunk.before.length <= Number(old) && hunk.after.length <= Number(now))
      continue;
    hunk.brokenAt = last + 1;
    return last - 1;
  }
  return last;
}

/** Git applies patches. This parser only tells what a patch touches and why it fails. */
export function parseDiff(patch: Buffer): FileDiff[] {
  const lines = patch.toString('latin1').split('\n').slice(0, -1);
  const level = stripLevel(patch);
  const stripped = (text = ''): string | undefined => pathIn(text)?.split('/').slice(level).join('/');
  const files: FileDiff[] = [];
  /** The file whose `diff --git` line has been read, until its hunks start. */
  let announced: FileDiff | undefined;
  for (let at = 0; at < lines.length; at++) {
    const text = lines[at] as string;
    const [, verb, name = ''] = /^(?:rename|copy) (from|to) (.+)/.exec(text) ?? [];
    const file = files.at(-1);
    if (text.startsWith('diff --git ')) {
      // Unless the file is renamed, which later lines tell, the two names are the same.
      const path = stripped(text.slice(11 + Math.ceil((text.length - 11) / 2)));
      announced = { from: path, to: path, hunks: [] };
      files.push(announced);
    } else if (announced && verb) announced[verb as 'from' | 'to'] = pathIn(name);
    else if (text.startsWith('--- ') && lines[at + 1]?.startsWith('+++ ')) {
      const names = { from: stripped(text.slice(4)), to: stripped(lines[++at]?.slice(4)) };
      // Only git's own header can rename: "x.c.orig" to "x.c" is a change to x.c.
      if (announced) Object.assign(announced, names);
      else files.push({ ...names, from: names.from && (names.to ?? names.from), hunks: [] });
      announced = undefined;
    } else if (file && text.startsWith('@@ -')) at = readHunk(lines, at, file);
  }
  return files;
}
