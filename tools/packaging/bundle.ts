import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build, type Plugin } from 'esbuild';
import { digest } from '../../harness/base/digest.js';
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

/** `import-module.js` is loaded from dist/, as a module. */
const outsideBundle: Plugin = {
  name: 'outside the bundle',
  setup: ({ onResolve }) =>
    onResolve({ filter: /\/import-module\.js$/ }, () => ({
      path: '../dist/harness/base/import-module.js',
      external: true,
    })),
};

/**
 * Joins the command's modules into the one script that `bin/load-bundle.js` takes, since Node needs a second to load them one
 * by one. A module that is imported late is still evaluated late.
 */
export async function bundleCommand(): Promise<void> {
  const { outputFiles, metafile } = await build({
    absWorkingDir: packageFile(),
    entryPoints: ['dist/harness/cli/main.js'],
    bundle: true,
    format: 'cjs',
    platform: 'node',
    target: 'node20',
    supported: { 'dynamic-import': false },
    // Minified code parses faster. Identifiers are kept, so that stack traces stay readable.
    minifyWhitespace: true,
    minifySyntax: true,
    legalComments: 'none',
    lineLimit: 200,
    external: leftOut,
    plugins: [outsideBundle],
    define: { 'import.meta.url': 'bundleFile' },
    metafile: true,
    write: false,
  });
  const text = outputFiles[0]?.text ?? '';
  // ASCII is read faster than UTF-8, and esbuild escapes all but the text of regular expressions.
  const ascii = text.replace(/[\x80-\uffff]/g, (it) => `\\u${it.charCodeAt(0).toString(16).padStart(4, '0')}`);
  const script = `// ${digest(text)}\n(function (module, require, bundleFile) {${ascii}\n})`;
  mkdirSync(packageFile('bundle'), { recursive: true });
  writeWhole(packageFile('bundle/kernrig.js'), script);
  writeWhole(packageFile('bundle/LICENSES.txt'), notices(Object.keys(metafile.inputs)));
}
