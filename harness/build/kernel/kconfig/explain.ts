import type { KconfigOption } from '../../../spec/project/kconfig-option.js';
import { suggest } from '../../../spec/yaml/problems.js';
import type { KernelConfig } from './config.js';
import { isTrue, split } from './expression.js';
import type { KconfigSymbol } from './symbols.js';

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
    .map(({ conditions, visibleIf }) =>
      [...conditions, ...visibleIf].flatMap((it) => (split(it, '||').length > 1 ? [`(${it})`] : split(it, '&&'))),
    )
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
