import { runProgram } from '../workflows/setup/entry-point.js';
import { createProgram } from './program.js';

export const main = (argv: string[]): Promise<void> => runProgram(argv, createProgram);
