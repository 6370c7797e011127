import { readFileSync } from 'node:fs';

/** The names of a module's parameters. module_param_cb() and the like leave nothing in .modinfo, but each has a symbol. */
export function parametersOf(file: string): string[] {
  const names = readFileSync(file, 'latin1').match(/(?<=\0parm(?:type)?=)[\w.-]+(?=:)|(?<=__param_str_)\w+(?=\0)/g);
  return [...new Set(names)];
}
