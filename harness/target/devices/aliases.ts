import { readFileSync } from 'node:fs';
import type { BuiltModule } from '../../build/modules/modules.js';

type Module = Pick<BuiltModule, 'stripped'>;

/** A module's aliases, which include its MODULE_DEVICE_TABLE() as shell patterns. */
export const aliasesOf = ({ stripped }: Module): string[] =>
  readFileSync(stripped, 'latin1').match(/(?<=alias=)(?:[\w*?:,.-]|\[[\w-]+\])+(?=\0)/g) ?? [];

/** Whether a module's table has a device. */
export const drives = (module: Module, modalias: string): boolean =>
  aliasesOf(module).some((alias) => new RegExp(`^${alias.replaceAll('?', '.').replaceAll('*', '.*')}$`).test(modalias));
