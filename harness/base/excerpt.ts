import { isUtf8 } from 'node:buffer';

const longest = 300;

/** Quotes a value on one line, in hex if it is not text. A long value is cut around the offset `focus`. */
export function excerpt(value: Buffer | string, focus = 0): string {
  const bytes = typeof value === 'string' ? Buffer.from(value) : value;
  const binary = !isUtf8(bytes);
  const width = binary ? longest / 4 : longest;
  const start = bytes.length <= width ? 0 : Math.max(0, focus - width / 3);
  const part = bytes.subarray(start, start + width);
  const shown = binary ? `hex ${part.toString('hex')}` : JSON.stringify(part.toString());
  if (part.length === bytes.length) return shown;
  return `${start > 0 ? '…' : ''}${shown}${start + width < bytes.length ? '…' : ''} (${bytes.length} bytes)`;
}

/** The last lines of a command's output, indented under a label. */
export function tail(label: string, bytes: Buffer): string[] {
  const lines = bytes.subarray(-2000).toString().trimEnd().split('\n').slice(-8);
  if (lines.join('') === '') return [];
  const short = lines.map((line) => (line.length > longest ? `${line.slice(0, longest)}…` : line));
  return short.length === 1 ? [`${label}: ${short[0]}`] : [`${label}:`, ...short.map((line) => `  ${line}`)];
}
