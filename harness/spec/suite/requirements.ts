import * as z from 'zod';
import { InvalidValue } from '../../base/errors.js';
import { type KconfigOption, readOptions } from '../project/kconfig-option.js';
import { child, type Node } from '../yaml/document.js';
import type { Problems } from '../yaml/problems.js';
import { readLater, scalar, validateNode } from '../yaml/schema.js';
import { choice, integer } from '../yaml/values.js';
import { type Clock, clocks } from './clock.js';

/** One bound on the kernel's version, such as `>=6.9`. */
interface VersionBound {
  text: string;
  operator: string;
  version: number[];
}

/** The conditions that a kernel and its machine must meet, or else the test is skipped. */
export interface Requirements {
  kconfig: KconfigOption[];
  kernel: VersionBound[];
  /** The minimum number of CPUs. */
  cpus?: number;
  clock?: Clock;
}

const bounds = scalar((text) =>
  text
    .trim()
    .split(/(?<=\d)[\s,]+/)
    .map((part): VersionBound => {
      const [, operator, version] = /^(>=|<=|==?|>|<)?\s*v?(\d+(?:\.\d+){0,2})$/.exec(part) ?? [];
      if (version === undefined) throw new InvalidValue(`must look like ">=6.9" or ">=6.9 <7", not "${text}"`);
      if (operator === undefined) throw new InvalidValue(`needs a comparison; write ">=${version}" or "=${version}"`);
      return { text: part, operator, version: version.split('.').map(Number) };
    }),
);

export const requirementsSchema = z.strictObject({
  kconfig: readLater,
  kernel: bounds.optional(),
  cpus: integer(1, 8192).optional(),
  clock: choice(clocks).optional(),
});

export function readRequirements(node: Node | undefined, problems: Problems): Requirements {
  const read = node && validateNode(requirementsSchema, node, '"requires"', problems);
  return { ...read, kconfig: readOptions(child(node, 'kconfig'), problems), kernel: read?.kernel ?? [] };
}

export function addRequirements(suite: Requirements, own: Requirements): Requirements {
  const cpus = Math.max(own.cpus ?? 0, suite.cpus ?? 0);
  const lists = { kconfig: [...suite.kconfig, ...own.kconfig], kernel: [...suite.kernel, ...own.kernel] };
  return { ...suite, ...own, ...lists, ...(cpus > 0 && { cpus }) };
}

/** Whether a release is within a bound. Only the components that the bound has are compared: 6.12.30 is `<=6.12`. */
export function withinBound(release: string, { operator, version }: VersionBound): boolean {
  const actual = (/^\d+(\.\d+)*/.exec(release)?.[0] ?? '').split('.').map(Number);
  const order = version.map((part, index) => (actual[index] ?? 0) - part).find((difference) => difference !== 0) ?? 0;
  return operator.includes(order < 0 ? '<' : order > 0 ? '>' : '=');
}
