import { existsSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { digest, digestFile, racyWindowMs } from '../../base/digest.js';
import { CodeError } from '../../base/errors.js';
import { readJson, writeJson } from '../cache/json-file.js';
import type { BuildContext } from '../context.js';
import { firstError } from '../toolchain/make.js';
import type { ToolPaths } from '../toolchain/tool-runner.js';
import { attemptTool, type Toolchain } from '../toolchain/toolchain.js';
import { programFolders } from './program-folders.js';

interface ProgramRecipe {
  name: string;
  sources: string[];
  cflags: string[];
  /** Relative paths in `cflags` start here. */
  folder: string;
}

const flags = ['-O2', '-Wall', '-static', '-pthread'];

/** The files in the rules that `cc -M` prints. */
function prerequisites(rules: string): string[] {
  const words = rules.replace(/\\\n/g, ' ').match(/(?:\\[ #]|\S)+/g) ?? [];
  return [
    ...new Set(words.filter((word) => !word.endsWith(':')).map((word) => word.replace(/\\([ #])|\$(\$)/g, '$1$2'))),
  ];
}

/** The inputs that `cc -M` omits: plain assembly, objects and the libraries in `-L` folders. */
function linkedFiles({ sources, cflags, folder }: ProgramRecipe): string[] {
  const valuesOf = (flag: string): string[] =>
    cflags.flatMap((word, at) => (word === flag ? cflags[at + 1] : word.startsWith(flag) && word.slice(2)) || []);
  const libraries = valuesOf('-L').flatMap((path) => valuesOf('-l').map((name) => join(path, `lib${name}.a`)));
  const named = [...sources, ...cflags, ...libraries].filter((word) => /\.[soa]$/.test(word));
  return named.map((file) => resolve(folder, file)).filter((file) => existsSync(file));
}

function stamp(files: string[]): string {
  return digest(
    files.map((file) => statSync(file, { throwIfNoEntry: false })).map((it) => [it?.ino, it?.size, it?.ctimeMs]),
  );
}

/** Builds a static program for the guest. Its cache key covers every file that the compiler reads. */
export async function buildProgram(
  recipe: ProgramRecipe,
  toolchain: Toolchain,
  context: BuildContext,
): Promise<{ id: string; file: string }> {
  const { name, sources, cflags, folder } = recipe;
  const paths = (): ToolPaths => ({
    cwd: folder,
    reads: [...programFolders(folder, sources, cflags), ...linkedFiles(recipe)],
  });
  const compiler = async (args: string[], writes?: string[]): Promise<{ stdout: string; stderr: string }> => {
    const options = { ...paths(), writes, signal: context.signal };
    const output = await attemptTool(toolchain, toolchain.compiler, [...toolchain.flags, ...flags, ...args], options);
    if (output.exitCode === 0) return output;
    await toolchain.check('programs');
    throw new CodeError(`the program ${name} does not build:\n${firstError(output.stderr.trim().split('\n'))}`);
  };

  // `cc -M` takes longer than a test, so its result is reused until a listed file or its folder changes.
  const memoFile = context.cache.note('program-inputs', recipe, toolchain.id);
  let memo = readJson<{ watched: string[]; stamp: string; content: string }>(memoFile);
  if (!memo || stamp(memo.watched) !== memo.stamp) {
    const asked = Date.now();
    const libc = (await compiler(['-print-file-name=libc.a'])).stdout.trim();
    const read = prerequisites((await compiler(['-M', ...sources, ...cflags])).stdout).map((file) =>
      resolve(folder, file),
    );
    const seen = paths();
    const all = [...read, ...linkedFiles(recipe), ...(isAbsolute(libc) ? [libc] : [])];
    const files = all.filter((file) => toolchain.isHostFile(file, seen));
    const watched = [...new Set([...files, ...files.map((file) => dirname(file))])];
    memo = { watched, stamp: stamp(watched), content: digest(files.map(digestFile)) };
    if (watched.every((file) => statSync(file).ctimeMs < asked - racyWindowMs)) writeJson(memoFile, memo);
  }

  const inputs = [memo.content, flags, cflags, toolchain.id];
  const built = await context.cache.artifact({ kind: 'program', label: name, inputs }, async (draft) => {
    using _task = context.progress.task(`building the program ${name}`);
    const { stderr } = await compiler(['-s', '-o', join(draft, 'program'), ...sources, ...cflags, '-lm'], [draft]);
    for (const line of stderr.split('\n')) if (/\bwarning:/.test(line)) context.progress.note(line);
    return {};
  });
  return { id: built.key, file: join(built.folder, 'program') };
}
