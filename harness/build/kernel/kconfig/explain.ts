import type { KconfigOption } from '../../../spec/project/kconfig-option.js';
import { suggest } from '../../../spec/yaml/problems.js';
import type { KernelConfig } from './config.js';
import type { KconfigSymbol } from './symbols.js';

/** Splits an expression at an operator that stands outside all brackets. */
function split(expression: string, operator: '&&' | '||'): string[] {
  const parts: string[] = [];
  let [depth, start] = [0, 0];
  for (let at = 0; at < expression.length; at++) {
    depth += Number(expression[at] === '(') - Number(expression[at] === ')');
    if (depth > 0 || !expression.startsWith(operator, at)) continue;
    parts.push(expression.slice(start, at));
    start = at + operator.length;
  }
  return [...parts, expression.slice(start)].map((part) => part.trim());
}

/** Whether a Kconfig expression is other than `n`. A macro, which only Kconfig can run, counts as true. */
function isTrue(expression: string, config: KernelConfig): boolean {
  const alternatives = split(expression, '||');
  if (alternatives.length > 1) return alternatives.some((part) => isTrue(part, config));
  const terms = split(expression, '&&');
  if (terms.length > 1) return terms.every((part) => isTrue(part, config));
  if (/^!?\$/.test(expression)) return true;
  if (expression.startsWith('!')) return !isTrue(expression.slice(1).trim(), config);
  if (expression.startsWith('(')) return isTrue(expression.slice(1, -1).trim(), config);
  const value = (word: string): string => config.get(word) ?? (/^([ym]$|[\d"-])/.test(word) ? word : 'n');
  const [, left, operator = '', right] = /^(\S+?)\s*(!=|<=|>=|=|<|>)\s*(\S+)$/.exec(expression) ?? [];
  if (left === undefined || right === undefined) return value(expression) !== 'n';
  const order = value(left).localeCompare(value(right), 'en', { numeric: true });
  return operator === '!=' ? order !== 0 : operator.includes(order < 0 ? '<' : order > 0 ? '>' : '=');
}

export function explainDropped(
  option: KconfigOption,
  config: KernelConfig,
  symbols: Map<string, KconfigSymbol>,
): string {
  const symbol = symbols.get(option.name);
  if (!symbol) return `this kernel has no such option${suggest(option.name, [...symbols.keys()])}`;
  const actual = config.get(option.name);
  const selectors = [...new Set(symbol.selectedBy)].filter((name) => config.has(name));
  if (actual !== undefined && selectors.length > 0) return `it is selected by ${selectors.join(', ')}`;

  const prompted = symbol.definitions.filter((it) => it.prompt);
  const definitions = prompted.length > 0 ? prompted : symbol.definitions;
  const [unmet = []] = definitions
    .map(({ conditions }) => conditions.flatMap((it) => (split(it, '||').length > 1 ? [`(${it})`] : split(it, '&&'))))
    .map((terms) => [...new Set(terms)].filter((term) => !isTrue(term, config)))
    .sort((a, b) => a.length - b.length);
  if (unmet.length > 0) return `it needs ${unmet.join(' && ')}`;

  const rival = definitions.flatMap((it) => it.choice ?? []).find((name) => name !== option.name && config.has(name));
  if (rival) return `it is one of a choice, and ${rival} is chosen`;
  if (prompted.length === 0) {
    const through =
      symbol.selectedBy.length > 0 ? `; it is selected by ${symbol.selectedBy.slice(0, 5).join(', ')}` : '';
    return `it has no prompt, so it cannot be set directly${through}`;
  }
  if (actual !== undefined) return `Kconfig made it ${actual}`;
  return 'Kconfig refused the value; check its type, and what it needs of the compiler';
}
