import { readdirSync, readFileSync } from 'node:fs';
import { packageFile } from '../base/package-files.js';

export const topics = readdirSync(packageFile('docs'))
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);

export const pages = new Map(['README.md', ...topics].map((path) => [path, readFileSync(packageFile(path), 'utf8')]));

export function blocksOf(text, language) {
  return [...text.matchAll(/^```(\w*)\n(.*?)^```$/gms)].filter(([, its]) => its === language).map(([, , body]) => body);
}

export function example(page, language, words) {
  const block = blocksOf(pages.get(page), language).find((it) => it.includes(words));
  if (!block) throw new Error(`${page} has no example with "${words}"`);
  return block;
}
