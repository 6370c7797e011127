import { printableInCi } from '../base/printable.js';

/** Prints a line for people, escaping whatever a terminal or a CI runner would interpret. */
export const print = (line: string): void => void process.stdout.write(`${printableInCi(line)}\n`);

/** Prints lines unchanged, for another program to read. */
export const printData = (...lines: string[]): void => void process.stdout.write(`${lines.join('\n')}\n`);
