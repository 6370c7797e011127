/** The names of a kernel's options, without `CONFIG_`. */
export interface OptionNames {
  names: readonly string[];
  /** Whether the list has every option in the source, for all architectures. */
  complete: boolean;
}

/** A `.config` names set and unset options, but omits those whose dependencies are unmet. */
export function namesInConfig(text: string): OptionNames {
  return { names: text.match(/(?<=^(?:# )?CONFIG_)\w+/gm) ?? [], complete: false };
}

/** Whether `typed` is `real` with one typo. */
function isMistyped(typed: string, real: string, complete: boolean): boolean {
  let at = 0;
  while (at < typed.length && typed[at] === real[at]) at++;
  const [rest, realRest] = [typed.slice(at), real.slice(at)];
  if (typed.length < 4 || /\d/.test(typed + real)) return false;
  if (rest.length > 1 && `${rest[1]}${rest[0]}${rest.slice(2)}` === realRest) return true;
  if (rest === realRest.slice(1)) return typed.length > 4 || (at > 0 && rest !== '');
  // Real options often differ in a first letter, as KPROBE and UPROBE do, and some in another, as KASAN and KMSAN do.
  if (typed.length < 5 || at === 0) return false;
  return rest.slice(1) === realRest || (complete && rest.slice(1) === realRest.slice(1));
}

/**
 * Finds the option that an unknown name misspells. Options of other releases often differ from this kernel's by one
 * letter, so a typo counts only if it makes a word that occurs in no option.
 */
export function nearMiss(name: string, { names, complete }: OptionNames): string | undefined {
  if (names.includes(name)) return undefined;
  const bare = (text: string): string =>
    text
      .toUpperCase()
      .replaceAll('_', '')
      .replace(/^(CONFIG)+|(?<=[A-Z]{4})S$/g, '');
  const wanted = bare(name);
  const alike = names.find((real) => bare(real) === wanted);
  if (alike) return alike;

  const words = name.split('_');
  const vocabulary = new Set(names.flatMap((real) => real.split('_')));
  const odd = words.findIndex((word) => !vocabulary.has(word));
  if (odd < 0) return undefined;
  return names.find((real) => {
    const parts = real.split('_');
    const fits = (word: string, at: number): boolean =>
      at === odd ? isMistyped(word, parts[at] as string, complete) : word === parts[at];
    return parts.length === words.length && words.every(fits);
  });
}
