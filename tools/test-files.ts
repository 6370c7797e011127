import { readdirSync } from 'node:fs';
import { packageFile } from '../harness/base/package-files.js';

/** Lists every *.test.ts or *.slow.ts by its path from the top of the repository. */
export function testFiles(kind: 'test' | 'slow'): string[] {
  return ['harness', 'tests', 'tools']
    .flatMap((top) => readdirSync(packageFile(top), { recursive: true }).map((path) => `${top}/${path}`))
    .filter((path) => path.endsWith(`.${kind}.ts`))
    .sort();
}

/** Where the build puts a source file. */
export const compiled = (file: string): string => `dist/${file.replace(/\.ts$/, '.js')}`;
