import type { KconfigOption } from '../../../spec/project/kconfig-option.js';
import type { KernelConfig } from './config.js';
import { isTrue } from './expression.js';
import { isOffered, type Level, Solver } from './solve.js';
import type { KconfigSymbol } from './symbols.js';

// A wish is an option that some test of a selftest folder uses. The tests that are run may well do without it.

/**
 * These change how every file is compiled or need further tools on the host, such as pahole. A sanitizer is the
 * profile's to choose, and a panic would cut a detector's report short.
 */
const neverWished =
  /^(DEBUG_INFO\w*|RUST|GCC_PLUGINS|MODVERSIONS|MODULE_SIG|MODULE_SRCVERSION_ALL|K[ACM]SAN|KCOV|GCOV_PROFILE_ALL|BOOTPARAM_\w+_PANIC|PANIC_ON_OOPS)$/;

/** The options that are off, and that would break a dependency of `name` if they were on. */
function conflictsOf(name: string, symbols: Map<string, KconfigSymbol>, config: KernelConfig): string[] {
  const conditions = symbols.get(name)?.definitions.flatMap((it) => it.conditions) ?? [];
  return conditions
    .filter((condition) => /!|=\s*n\b/.test(condition) && isTrue(condition, config))
    .flatMap((condition) =>
      (condition.match(/\b[A-Z\d]\w+/g) ?? []).filter(
        (other) => !config.has(other) && !isTrue(condition, new Map(config).set(other, 'y')),
      ),
    );
}

/** Adds to some options all those that select one of them, however indirectly. */
function withSelectors(names: string[], symbols: Map<string, KconfigSymbol>, config: KernelConfig): Set<string> {
  const all = new Set(names.filter((name) => !config.has(name)));
  for (const name of all) for (const by of symbols.get(name)?.selectedBy ?? []) if (!config.has(by)) all.add(by);
  return all;
}

/**
 * The changes that grant the wishes which a kernel can have, as modules where possible. No wish undoes one of the
 * `stated` options, which hold the profile's detectors, or turns on one of those in `keptOff`.
 */
export function grantWishes(
  wished: string[],
  symbols: Map<string, KconfigSymbol>,
  config: KernelConfig,
  stated: KconfigOption[],
  keptOff: ReadonlySet<string>,
): [string, Level][] {
  if (wished.length === 0) return [];
  const barred = withSelectors(
    [
      ...keptOff,
      ...[...symbols.keys()].filter((name) => neverWished.test(name)),
      ...stated.flatMap(({ name, value, optional }) => {
        if (config.has(name)) return conflictsOf(name, symbols, config);
        // Such an option may be set, but it is an error if another one selects it.
        return value === 'n' && !optional ? (symbols.get(name)?.selectedBy ?? []) : [];
      }),
    ],
    symbols,
    config,
  );
  const solver = new Solver(symbols, config, barred);
  return wished.flatMap((name) => {
    const symbol = symbols.get(name);
    // Kconfig too ignores a fragment's line for an option that has no prompt.
    const isFree = symbol && isOffered(symbol) && !symbol.definitions.some(({ choice }) => choice);
    return isFree && !barred.has(name) ? [...(solver.want(name, 'm') ?? [])] : [];
  });
}
