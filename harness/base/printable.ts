/** Matches control characters except tab and newline, bidi marks, lone surrogates and non-characters. */
const unprintable = /[^\P{Cc}\t\n]|[\p{Cs}\u2028\u2029\u202a-\u202e\u2066-\u2069\ufffe\uffff]/gu;

/** Escapes untrusted text so that it is harmless on a terminal and valid in XML. */
export function printable(text: string): string {
  return text.replace(unprintable, (character) => {
    const code = character.charCodeAt(0);
    return code < 0x100 ? `\\x${code.toString(16).padStart(2, '0')}` : `\\u${code.toString(16)}`;
  });
}

/** Also escapes `::` and `##[`, which a CI runner would take for a command. */
export function printableInCi(text: string): string {
  return printable(text)
    .replace(/^(\s*):(?=:)/gm, '$1\\x3a')
    .replaceAll('##[', '#\\x23[');
}
