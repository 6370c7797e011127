import type { KernelConfig } from './config.js';

/** Splits an expression at an operator that stands outside all brackets. */
export function split(expression: string, operator: '&&' | '||'): string[] {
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
export function isTrue(expression: string, config: KernelConfig): boolean {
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
