import type { KernelConfig } from '../../build/kernel/kconfig/config.js';

/** Whether a condition holds. Undefined where it depends on more than the kernel's options. */
type Truth = boolean | undefined;

const not = (value: Truth): Truth => (value === undefined ? undefined : !value);

/** Evaluates the usual forms of an `#if`: tests of options, joined by `&&` and `||` without brackets. */
function evaluate(condition: string, config: KernelConfig): Truth {
  const plain = condition.replace(/\b(defined|IS_ENABLED|IS_BUILTIN|IS_MODULE)\s*\(\s*(\w+)\s*\)/g, '$1 $2');
  if (plain.includes('(')) return undefined;
  const term = (text: string): Truth => {
    const [, negated, test, name = ''] = /^\s*(!?)\s*(\w+) +CONFIG_(\w+)\s*$/.exec(text) ?? [];
    if (!test) return text.trim() === '0' ? false : undefined;
    const value = config.get(name);
    const builtIn = value === undefined ? config.get(name.replace(/_MODULE$/, '')) === 'm' : value !== 'm';
    const holds = test === 'IS_ENABLED' ? value !== undefined : test === 'IS_MODULE' ? value === 'm' : builtIn;
    return negated ? !holds : holds;
  };
  const any = (values: Truth[]): Truth => values.includes(true) || (values.includes(undefined) ? undefined : false);
  return any(plain.split('||').map((part) => not(any(part.split('&&').map((it) => not(term(it)))))));
}

/** Groups a file's lines by the false condition that excludes them. Lines that are compiled have the key ''. */
function linesByCondition(text: string, config: KernelConfig): Map<string, string> {
  const lines = new Map<string, string>();
  const blocks: { taken?: string; offBy?: string }[] = [];
  for (const line of text.replace(/\\\n/g, ' ').split('\n')) {
    const [, word, rest = ''] = /^\s*#\s*(if|ifdef|ifndef|elif|else|endif)\b(.*?)(?:\/[*/].*)?$/.exec(line) ?? [];
    if (word?.startsWith('if')) blocks.push({});
    const block = blocks.at(-1);
    // A directive counts as a line of the enclosing block, unless its effect is known and so shows in other lines.
    let known = word === 'endif' || word === 'else';
    if (word === 'endif') blocks.pop();
    else if (word && block) {
      const condition = { ifdef: `defined(${rest.trim()})`, ifndef: `!defined(${rest.trim()})` }[word] ?? rest.trim();
      const truth = evaluate(condition, config);
      block.offBy = block.taken ? `!(${block.taken})` : truth === false ? condition : undefined;
      if (truth) block.taken ??= condition;
      known ||= truth !== undefined;
    }
    if (known || line.trim() === '') continue;
    const offBy = blocks.find((it) => it.offBy)?.offBy ?? '';
    lines.set(offBy, `${lines.get(offBy) ?? ''}${line}\n`);
  }
  return lines;
}

/** The conditions that hide a file's whole change from the compiler. Empty if any of the change may be compiled. */
export function conditionsHiding(...sides: { text: string; config: KernelConfig }[]): string[] {
  const [before, after] = sides.map(({ text, config }) => linesByCondition(text, config));
  const conditions = new Set([...(before?.keys() ?? []), ...(after?.keys() ?? [])]);
  const changed = [...conditions].filter((it) => before?.get(it) !== after?.get(it));
  return changed.includes('') ? [] : changed;
}
