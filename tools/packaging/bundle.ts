import { mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { build } from 'esbuild';
import { packageFile } from '../../harness/base/package-files.js';
import { writeWhole } from '../../harness/host/whole-file.js';

/** These packages are large, and are loaded only when a run needs them. */
const leftOut = ['testcontainers', '@observablehq/plot', 'linkedom', 'jstat'];

/** Collects the licences of the packages that these files belong to. */
function notices(files: string[]): string {
  const folders = new Set(files.flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  const texts = [...folders].sort().map((folder) => {
    const read = (name: string): string => readFileSync(join(packageFile(folder), name), 'utf8');
    const { name, version, license } = JSON.parse(read('package.json'));
    const terms = readdirSync(packageFile(folder)).filter((file) => /^licen[sc]e/i.test(file));
    return [`${name} ${version} (${license})`, ...terms.map(read)].join('\n\n');
  });
  return texts.join(`\n\n${'-'.repeat(72)}\n\n`);
}

/** Joins the command's modules into a few files in `bundle/`: Node takes a second to load them one by one. */
export async function bundleCommand(): Promise<void> {
  const outdir = packageFile('bundle');
  const { outputFiles, metafile } = await build({
    absWorkingDir: packageFile(),
    entryPoints: ['dist/harness/cli/main.js'],
    outdir,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    // Minified code parses faster. Identifiers are kept, so that stack traces stay readable.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    // write-file-atomic uses `__filename`, which an ES bundle lacks.
    external: [...leftOut, 'write-file-atomic'],
    // Some packages are CommonJS, and require Node's own modules.
    banner: { js: "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);" },
    metafile: true,
    write: false,
  });
  const files = new Map(outputFiles.map(({ path, text }) => [basename(path), text]));
  files.set('LICENSES.txt', notices(Object.keys(metafile.inputs)));
  // A running kernrig may still load a chunk, so write the new files before removing the old ones.
  mkdirSync(outdir, { recursive: true });
  for (const [name, text] of files) writeWhole(join(outdir, name), text);
  for (const name of readdirSync(outdir)) if (!files.has(name)) rmSync(join(outdir, name));
}
