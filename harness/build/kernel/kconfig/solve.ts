import type { KernelConfig } from './config.js';
import { isTrue, split } from './expression.js';
import type { KconfigSymbol } from './symbols.js';

/** The least value that a symbol must have. `y` satisfies `m`. */
export type Level = 'm' | 'y';

/** The symbols to turn on, with their values. */
export type Changes = Map<string, Level>;

/** Turning one of these on would satisfy a dependency, but not give a kernel on which the code works. */
const forbidden = /^(COMPILE_TEST|BROKEN\w*|PREEMPT_RT|KUNIT_ALL_TESTS|(HAVE|ARCH|CC|AS|LD)_\w+)$/;

/** A library such as CRC32 has hundreds of selectors, and any of the first few will do. */
const maxSelectors = 20;

function all(parts: (Changes | undefined)[]): Changes | undefined {
  const merged: Changes = new Map();
  for (const part of parts) {
    if (!part) return undefined;
    for (const [name, value] of part) if (merged.get(name) !== 'y') merged.set(name, value);
  }
  return merged;
}

/** Whether a symbol has a prompt, even a hidden one, and so is meant to be chosen freely. */
export const isOffered = ({ definitions }: KconfigSymbol): boolean => definitions.some(({ prompt }) => prompt);

const smallest = (choices: (Changes | undefined)[]): Changes | undefined =>
  choices.filter((it) => it !== undefined).sort((a, b) => a.size - b.size)[0];

/** Works out which options a kernel needs in order to have another option. It never turns an option off. */
export class Solver {
  readonly #solved = new Map<string, Changes | undefined>();

  /** The options in `keptOff` are never turned on. */
  constructor(
    private readonly symbols: Map<string, KconfigSymbol>,
    private readonly config: KernelConfig,
    private readonly keptOff: ReadonlySet<string>,
  ) {}

  /** Whether a symbol has a prompt that is shown, and so can be set in `.config`. Any other must be selected. */
  hasPrompt(name: string): boolean {
    const definitions = this.symbols.get(name)?.definitions ?? [];
    return definitions.some(({ prompt, visibleIf }) => prompt && visibleIf.every((it) => isTrue(it, this.config)));
  }

  /** The changes that give an option, or undefined if there are none. An option without a prompt may be among them. */
  want(name: string, level: Level): Changes | undefined {
    const symbol = this.symbols.get(name);
    if (!symbol || this.#has(name, level)) return symbol && new Map();
    if (forbidden.test(name)) return undefined;
    if (this.hasPrompt(name)) return this.#set(name, symbol, level);
    // A library may also default to on with one of its users, but that would bring in a driver for nothing.
    if (symbol.type && symbol.selectedBy.length > 0)
      return this.#set(name, symbol, level) ?? this.#byDefault(symbol, level);
    return (
      this.#byDefault(symbol, level) ?? (symbol.type && isOffered(symbol) ? this.#set(name, symbol, level) : undefined)
    );
  }

  #has(name: string, level: Level): boolean {
    return this.config.has(name) && (level === 'm' || this.config.get(name) !== 'm');
  }

  /** A bool may be on while its dependencies are modules. */
  #conditions({ definitions, type }: KconfigSymbol, level: Level): Changes | undefined {
    const prompts = definitions.filter(({ prompt }) => prompt);
    return smallest(
      (prompts.length > 0 ? prompts : definitions).map(({ conditions }) =>
        all(conditions.map((it) => this.#satisfy(it, type === 'tristate' ? level : 'm'))),
      ),
    );
  }

  #set(name: string, symbol: KconfigSymbol, level: Level): Changes | undefined {
    return all([
      this.#conditions(symbol, level),
      new Map(symbol.type ? [[name, symbol.type === 'tristate' ? level : 'y']] : []),
    ]);
  }

  #byDefault(symbol: KconfigSymbol, level: Level): Changes | undefined {
    const changes = all([
      this.#conditions(symbol, level),
      smallest(symbol.defaults.map((it) => this.#satisfy(it, level))),
    ]);
    // If nothing needs to change, then a macro or something else that only Kconfig knows keeps the symbol off.
    return changes?.size ? changes : undefined;
  }

  /** A dependency without a prompt may stand for a feature of the hardware, so it is never selected by force. */
  #dependency(name: string, level: Level): Changes | undefined {
    if (this.#has(name, level)) return new Map();
    const [symbol, key] = [this.symbols.get(name), `${name}=${level}`];
    if (!symbol || forbidden.test(name) || this.keptOff.has(name) || symbol.definitions.some(({ choice }) => choice))
      return undefined;
    if (this.#solved.has(key)) return this.#solved.get(key);
    // This entry ends a cycle.
    this.#solved.set(key, undefined);
    const selectors = symbol.selectedBy.slice(0, maxSelectors);
    const changes = isOffered(symbol)
      ? this.#set(name, symbol, level)
      : (this.#byDefault(symbol, level) ??
        smallest(selectors.filter((it) => !this.config.has(it)).map((it) => this.#dependency(it, level))));
    this.#solved.set(key, changes);
    return changes;
  }

  #satisfy(expression: string, level: Level): Changes | undefined {
    const alternatives = split(expression, '||');
    if (alternatives.length > 1) return smallest(alternatives.map((it) => this.#satisfy(it, level)));
    const terms = split(expression, '&&');
    if (terms.length > 1) return all(terms.map((it) => this.#satisfy(it, level)));
    if (expression.startsWith('(')) return this.#satisfy(expression.slice(1, -1).trim(), level);
    const [, name, test] = /^([A-Z\d]\w*)\s*(=\s*y|!=\s*n)?$/.exec(expression) ?? [];
    if (name) return this.#dependency(name, test === undefined ? level : test.startsWith('=') ? 'y' : 'm');
    return isTrue(expression, this.config) ? new Map() : undefined;
  }
}
