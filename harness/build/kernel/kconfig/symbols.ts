import { join } from 'node:path';
import { attempt } from '../../../host/subprocess.js';
import { readIfThere } from '../../../host/whole-file.js';

/** One `config` entry, or a block around some. */
interface Definition {
  /** The dependencies, those of the blocks around it included. */
  conditions: string[];
  /** The further conditions under which the prompt is shown. */
  visibleIf: string[];
  prompt: boolean;
  choice?: string[];
}

/** Enough of a symbol's definition to explain its value, though not to compute it. */
export interface KconfigSymbol {
  definitions: Definition[];
  selectedBy: string[];
  /** Undefined for a number or a string. */
  type?: 'bool' | 'tristate';
  /** For each `default` other than `n`, the expression under which it turns the symbol on. */
  defaults: string[];
}

/** A help text ends at the first line that is indented less than its own first one. */
function withoutHelp(text: string): string[] {
  const width = (line: string): number => (/^\s*/.exec(line)?.[0] ?? '').replace(/ {0,7}\t/g, ' '.repeat(8)).length;
  let help: number | 'starts' | undefined;
  return text
    .replace(/\\\n/g, ' ')
    .split('\n')
    .filter((line) => {
      if (line.trim() === '') return false;
      if (help === 'starts') help = width(line) || undefined;
      if (help !== undefined && width(line) >= help) return false;
      help = line.trim() === 'help' ? 'starts' : undefined;
      return help === undefined;
    });
}

/** Reads the Kconfig files of a tree, following `source` from the top. */
export function readSymbols(src: string, sourceArch: string): Map<string, KconfigSymbol> {
  const symbols = new Map<string, KconfigSymbol>();
  const symbol = (name: string): KconfigSymbol => {
    if (!symbols.has(name)) symbols.set(name, { definitions: [], selectedBy: [], defaults: [] });
    return symbols.get(name) as KconfigSymbol;
  };
  const blocks: Definition[] = [];
  let entry: Definition = { conditions: [], visibleIf: [], prompt: false };
  let name = '';

  function read(file: string): void {
    for (const line of withoutHelp(readIfThere(join(src, file)) ?? '')) {
      const [, keyword, rest = ''] = /^\s*(\w+)\s*(.*?)(?:\s+#[^"]*)?$/.exec(line) ?? [];
      const type = /^(?:def_)?(bool|tristate)$/.exec(keyword ?? '')?.[1] as KconfigSymbol['type'];
      if (type && !blocks.includes(entry)) symbol(name).type = type;
      if (/^def(ault|_bool|_tristate)$/.test(keyword ?? '') && !blocks.includes(entry) && !/^n\b/.test(rest))
        symbol(name).defaults.push(`(${rest.replace(/\s+if\s+/, ') && (')})`);
      if (keyword === 'source') read(rest.replaceAll('"', '').replace('$(SRCARCH)', sourceArch));
      else if (keyword === 'config' || keyword === 'menuconfig') {
        name = rest.trim();
        const choice = blocks.findLast((block) => block.choice)?.choice;
        choice?.push(name);
        const inherited = (key: 'conditions' | 'visibleIf'): string[] => blocks.flatMap((block) => block[key]);
        entry = { conditions: inherited('conditions'), visibleIf: inherited('visibleIf'), prompt: false, choice };
        symbol(name).definitions.push(entry);
      } else if (keyword === 'if' || keyword === 'menu' || keyword === 'choice' || keyword === 'comment') {
        entry = {
          conditions: keyword === 'if' ? [rest] : [],
          visibleIf: [],
          prompt: false,
          choice: keyword === 'choice' ? [] : undefined,
        };
        if (keyword !== 'comment') blocks.push(entry);
      } else if (keyword === 'endif' || keyword === 'endmenu' || keyword === 'endchoice') blocks.pop();
      else if (keyword === 'depends')
        entry.conditions.push(rest.replace(/^on\s+/, '').replace(/(.*)\sif\s(.*)/, '($1) || !($2)'));
      else if (keyword === 'visible') entry.visibleIf.push(rest.replace(/^if\s+/, ''));
      else if (keyword === 'select') symbol(rest.split(/\s/)[0] ?? '').selectedBy.push(name);
      else if (/^(bool|tristate|int|hex|string|prompt)$/.test(keyword ?? '') && /^["']/.test(rest)) {
        entry.prompt = true;
        const condition = /["']\s+if\s+(.+)$/.exec(rest)?.[1];
        if (condition) entry.visibleIf.push(condition);
      }
    }
  }

  read('Kconfig');
  return new Map([...symbols].filter(([, found]) => found.definitions.length > 0));
}

/** The names of all options that a tree defines, whatever the architecture. */
export async function definedOptions(src: string, signal: AbortSignal): Promise<string[]> {
  const definition = '^[[:space:]]*(menu)?config[[:space:]]+[[:alnum:]_]+';
  const { stdout } = await attempt('grep', ['-rhoE', '--include=Kconfig*', definition, src], { signal });
  return [...new Set(stdout.match(/\w+$/gm))].sort();
}
