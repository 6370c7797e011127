import { readdirSync, readFileSync } from 'node:fs';
import { packageFile } from '../base/package-files.js';

/** The paths of the pages under docs/. */
export const topics = readdirSync(packageFile('docs')).map((name) => `docs/${name}`);

/** The text of each page, by its path. */
export const pages = new Map(['README.md', ...topics].map((path) => [path, readFileSync(packageFile(path), 'utf8')]));

/** Returns the fenced code blocks of one language. */
export function blocksOf(text, language) {
  return [...text.matchAll(/^```(\w*)\n(.*?)^```$/gms)].filter(([, its]) => its === language).map(([, , body]) => body);
}

/** Returns the code block of a page that contains `words`. */
export function example(page, language, words) {
  const block = blocksOf(pages.get(page), language).find((it) => it.includes(words));
  if (!block) throw new Error(`${page} has no example with "${words}"`);
  return block;
}
