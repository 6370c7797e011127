import { readFile } from 'node:fs/promises';
import { isAbsolute, join, relative } from 'node:path';
import { groupBy } from '../../base/group-by.js';
import type { ModuleSymbols, Report } from '../report.js';
import { findCalls, resolveAddresses } from './binutils.js';

// Some findings have no stack. This file places them on the line where the module called the relevant kernel function.

/** A line of a module's own source that calls the kernel. */
export interface CallSite {
  location: NonNullable<Report['location']>;
  function: string;
  /** The source text from that line to the end of its statement. */
  statement: string;
}

export const isKernelHeader = (path: string): boolean => /^(?:arch\/\w+\/)?include\//.test(path);

/** The text of one of a module's own files. It is empty for any other file. */
export async function sourceOf(module: ModuleSymbols, file: string): Promise<string> {
  const path = isAbsolute(file) ? relative(module.buildDir, file) : file;
  if (path.split('/').includes('..')) return '';
  if (module.readKernelSource) return isKernelHeader(path) ? '' : (module.readKernelSource(path) ?? '');
  return readFile(join(module.sourceDir, path), 'utf8').catch(() => '');
}

export async function callSites(module: ModuleSymbols, callees: RegExp): Promise<CallSite[]> {
  const calls = await findCalls(module.file, callees);
  const sites = new Map<string, CallSite>();
  for (const [section, group] of groupBy(calls, (call) => call.section)) {
    const addresses = group.map(({ returnsTo }) => returnsTo - 1n);
    for (const inlined of await resolveAddresses(module.file, addresses, section)) {
      // The innermost frames may be in the kernel's headers.
      for (const { file = '', line = 0, function: name = '' } of inlined) {
        const text = file && (await sourceOf(module, file));
        if (!text) continue;
        const [statement = ''] = text
          .split('\n')
          .slice(line - 1)
          .join('\n')
          .split(/[;{]/);
        sites.set(`${file}:${line}`, { location: { file, line, module: module.name }, function: name, statement });
        break;
      }
    }
  }
  return [...sites.values()];
}

/** Returns the loaded modules' only call to `callees`, or the only one that fits `clue`. Undefined if in doubt. */
export async function likelyCall(
  modules: readonly ModuleSymbols[],
  callees: RegExp,
  clue: (site: CallSite) => boolean = () => false,
): Promise<CallSite | undefined> {
  const loaded = modules.filter(({ loads }) => loads.length > 0);
  const sites = (await Promise.all(loaded.map((module) => callSites(module, callees)))).flat();
  return [sites, sites.filter(clue)].find((some) => some.length === 1)?.[0];
}
