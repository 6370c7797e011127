import { basename } from 'node:path';
import { type Architecture, allArchitectures } from '../../base/architecture.js';
import { InvalidValue } from '../../base/errors.js';
import { readText } from '../../base/text-file.js';
import { Budget } from '../yaml/budget.js';
import type { Node } from '../yaml/document.js';
import type { Position, Problems } from '../yaml/problems.js';
import { scalar, validateNode } from '../yaml/schema.js';

/** One requested option. An option that is not set has the value `n`. */
export interface KconfigOption {
  /** The name without `CONFIG_`. */
  name: string;
  value: string;
  at: Position;
  /** An optional option is left out if the kernel cannot have it. */
  optional?: boolean;
}

const notSet = /^#\s*(?:CONFIG_)?([A-Z0-9_]\w*)\s+is\s+not\s+set\b/;

function parseOption(text: string): Pick<KconfigOption, 'name' | 'value'> {
  const off = notSet.exec(text)?.[1];
  if (off) return { name: off, value: 'n' };
  const [, name, value = 'y'] =
    /^(?:CONFIG_)?(\w+)(?:\s*=\s*([ymn]|-?\d+|0x[0-9a-f]+|"(?:[^"\\\n]|\\.)*"))?(?:\s+#.*)?$/i.exec(text) ?? [];
  if (name === undefined) {
    throw new InvalidValue(
      `must look like CONFIG_NAME=y, with y, m, n, a number or "quoted text", not ${JSON.stringify(text)}`,
    );
  }
  return {
    name: /[A-Z]/.test(name) ? name : name.toUpperCase(),
    value: /^[ymn]$/i.test(value) ? value.toLowerCase() : value,
  };
}

const option = scalar((text) => parseOption(text.trim()));

export function formatOption({ name, value }: Pick<KconfigOption, 'name' | 'value'>): string {
  return value === 'n' ? `# CONFIG_${name} is not set` : `CONFIG_${name}=${value}`;
}

export function readOptions(node: Node | undefined, problems: Problems): KconfigOption[] {
  return (node?.kind === 'list' ? node.items : node ? [node] : []).flatMap((item) => {
    const found = validateNode(option, item, 'an option', problems);
    return found ? [{ ...found, at: item.at }] : [];
  });
}

export function readFragment(file: string, problems: Problems, budget = new Budget()): KconfigOption[] {
  return readText(file)
    .split('\n')
    .flatMap((raw, index) => {
      const [text, at] = [raw.trim(), { file, line: index + 1, column: 1 }];
      budget.spend(at, raw.length);
      if (text === '' || (text.startsWith('#') && !notSet.test(text))) return [];
      return readOptions({ kind: 'text', text, at }, problems);
    });
}

/** Drops the options from fragments that are named for another architecture: `ARCH.config` or `NAME.ARCH.config`. */
export function optionsFor(arch: Architecture, options: readonly KconfigOption[]): KconfigOption[] {
  const others = allArchitectures.filter((other) => other !== arch).map((other) => `.${other.name}.config`);
  return options.filter(({ at }) => !others.some((ending) => `.${basename(at.file)}`.endsWith(ending)));
}
