import type { ModuleSymbols, Report } from '../report.js';
import { readSymbolTable, resolveAddresses } from './binutils.js';
import { sourceOf } from './call-sites.js';

/** The file that defines each function of a module. */
async function filesOf(module: ModuleSymbols): Promise<string[]> {
  const inText = [...(await readSymbolTable(module.file)).functions.values()]
    .flat()
    .filter((it) => it.section === '.text');
  const places = await resolveAddresses(
    module.file,
    inText.map(({ value }) => value),
    '.text',
  );
  return [...new Set(places.flatMap((inlined) => inlined.at(-1)?.file ?? []))];
}

/** The last return of the function that stores a sysfs attribute, which is usually that of success. */
export async function storeFunction(modules: readonly ModuleSymbols[], attribute: string): Promise<Report['location']> {
  const name = attribute.replace(/\W/g, '.');
  const declared = new RegExp(`ATTR\\w*\\(\\s*${name}\\s*,[^,]+,[^,]+,\\s*(\\w+)`);
  for (const module of modules) {
    for (const file of await filesOf(module)) {
      const text = await sourceOf(module, file);
      const store = declared.exec(text)?.[1] ?? `(?:${name}_store|store_${name})`;
      const body = new RegExp(`\\b${store}\\s*\\([^;{]*\\{[^]*?^\\}`, 'm').exec(text);
      if (!body) continue;
      const at = body.index + Math.max(body[0].lastIndexOf('return'), 0);
      return { file, line: text.slice(0, at).split('\n').length, module: module.name };
    }
  }
  return undefined;
}
