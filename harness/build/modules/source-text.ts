import { join } from 'node:path';
import { readIfThere } from '../../host/whole-file.js';
import type { BuildContext } from '../context.js';
import { scanFolder } from './folder-content.js';

/** The text of each C file and header in a module's folder. */
export async function readSources(folder: string, context: BuildContext): Promise<string[]> {
  const files = Object.keys(await scanFolder(folder, 'module', context)).filter((path) => /\.[ch]$/.test(path));
  return files.map((path) => readIfThere(join(folder, path)) ?? '');
}

const commentOrString = /\/\*[\s\S]*?\*\/|\/\/.*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)+'/g;

/** C without its comments and literals. */
export const bareCode = (text: string): string => text.replace(commentOrString, ' ');
