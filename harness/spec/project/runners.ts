import * as z from 'zod';
import { child, type Node } from '../yaml/document.js';
import type { Problems } from '../yaml/problems.js';
import { oneOrMore, readLater, validateNode } from '../yaml/schema.js';
import { argumentList, boolean, choice, cString, duration, integer, line } from '../yaml/values.js';
import { type KconfigOption, readOptions } from './kconfig-option.js';

/** The `host` of a runner that is reached without ssh. */
export const localHost = 'local';

/** One entry of `runners:` in kernrig.yaml. */
export interface RunnerSpec {
  name: string;
  /** The working folder for ssh and for the `console` and `reset` commands. */
  folder: string;
  host: string;
  mode: 'boot' | 'as-is';
  ssh: string[];
  kconfig: KconfigOption[];
  cmdline?: string;
  cpu?: number;
  console?: string;
  reset?: string;
  watchdog?: boolean;
  /** How long the host may be silent (`lease`) and how long a boot may take (`timeout`), in milliseconds. */
  lease: number;
  timeout: number;
  /** The changes that are allowed if the runner is the machine that runs kernrig. */
  allow: ('modules' | 'tuning')[];
}

const atLeast = (seconds: number): z.ZodType<number> =>
  duration.refine((ms) => ms >= seconds * 1000, `must be at least ${seconds}s`);

export const runnerSchema = z.strictObject({
  host: line
    .refine((host) => /^[^\s-]\S*$/.test(host), 'must be one destination, such as root@lab; options go under "ssh"')
    .refine((host) => !/^[^:]*:\d+$/.test(host), 'has a port; write ssh://USER@HOST:PORT'),
  mode: choice(['boot', 'as-is']).optional(),
  ssh: argumentList
    .refine((words) => words[0]?.startsWith('-') ?? true, 'must be options for ssh, such as [-p, 2222]')
    .default([]),
  kconfig: readLater,
  cmdline: line.optional(),
  cpu: integer(0, 8191).optional(),
  console: cString.optional(),
  reset: cString.optional(),
  watchdog: boolean.optional(),
  lease: atLeast(4).default(60_000),
  timeout: atLeast(10).default(300_000),
  allow: oneOrMore(choice(['modules', 'tuning'])).default([]),
});

const onlyForBoot = ['kconfig', 'cmdline', 'watchdog'];
const onlyForRemote = ['ssh', 'console', 'reset'];

function readRunner(name: string, node: Node, folder: string, problems: Problems): RunnerSpec[] {
  const read = validateNode(runnerSchema, node, `the runner "${name}"`, problems);
  const kconfig = readOptions(child(node, 'kconfig'), problems);
  if (!read) return [];
  const local = read.host === localHost;
  const mode = read.mode ?? 'as-is';
  const refuse = (keys: string[], why: string): void => {
    for (const key of keys) {
      const at = child(node, key)?.at;
      if (at) problems.add(at, `"${key}" ${why}`);
    }
  };
  if (!local && !read.mode)
    problems.add(node.at, '"mode" is missing; give boot to kexec into the kernel under test, or as-is to use its own');
  else if (mode === 'as-is') refuse(onlyForBoot, 'is only for "mode: boot"');
  else if (local) refuse(['mode'], 'cannot be boot on the machine that runs kernrig');
  if (local) refuse(onlyForRemote, `is not for "host: ${localHost}"`);
  return [{ ...read, name, folder, mode, kconfig }];
}

export function readRunners(node: Node | undefined, folder: string, problems: Problems): RunnerSpec[] {
  if (!node) return [];
  if (node.kind !== 'map') {
    problems.add(node.at, '"runners" must be a map of names to runners');
    return [];
  }
  return [...node.entries].flatMap(([name, { keyAt, value }]) => {
    if (name === 'qemu' || !/^\w[\w.-]*$/.test(name))
      problems.add(keyAt, `a runner cannot be called "${name}"; use letters, digits and hyphens, and not "qemu"`);
    return readRunner(name, value, folder, problems);
  });
}
