/** Quotes and joins words for a POSIX shell. */
export function shellJoin(words: readonly string[]): string {
  return words.map((word) => (/^[\w./:=+,@%-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(' ');
}
