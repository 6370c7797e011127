/** One hunk. Lines are Latin-1, which keeps every byte. */
export interface Hunk {
  /** Its place among its file's hunks, from 1. */
  number: number;
  /** `@@ -1,3 +1,4 @@`, and the line of the patch that holds it. */
  header: string;
  line: number;
  /** The line of the old file at which it claims to start. */
  start: number;
  before: string[];
  after: string[];
  /** The first line of the patch that should belong to it and cannot. */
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

/** A header's path, less the quotes that git puts around an unusual one and the time that diff puts after it. */
function pathIn(text: string): string | undefined {
  const byte = (_: string, code: string): string =>
    code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : code;
  const bytes = /^"(.*)"/.exec(text)?.[1]?.replace(/\\([0-7]{3}|.)/g, byte) ?? text.replace(/\t.*/, '');
  return bytes === '/dev/null' ? undefined : Buffer.from(bytes, 'latin1').toString();
}

/** How many folders to take off a patch's paths: one, as in `a/mm/slub.c`, unless they start at the top of a kernel. */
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

/** The files and hunks of a unified diff. Git does the applying; this is for saying what a patch touches, and why it fails. */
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
