import { dirname, relative } from 'node:path';
import { Document, isMap, isScalar, visit } from 'yaml';
import { hostSlowdown } from '../../host/load.js';
import type { BoardSpec } from '../../spec/suite/board.js';
import type { Probe, ProbeCall } from './probes/calls.js';

/** The keys of a suite that give its guests devices. */
export interface Hardware {
  board?: BoardSpec;
  vm?: { devices?: object[]; disk?: string };
}

/** The keys of a suite of probes, apart from its tests. */
export interface SuiteHeader extends Hardware {
  name: string;
  profile?: string;
  folders: readonly string[];
  /** The modules that build, for each folder in which another module does not. */
  only?: Record<string, string[]>;
}

/** A call that has not returned this long after its first signal is examined as a hang. */
const callSeconds = 10;
/** The limit for a load, an unload, a command, or a call that may have to wait for another thread. */
const longSeconds = 30;

/** Turns a call into a step of a suite. Any errno is accepted, except from a load or a command. */
function asStep({ verb, value, race, turns, long }: ProbeCall, stretch: number, inThread = false): object {
  const within = (seconds: number): string => `${Math.ceil(seconds * stretch)}s`;
  if (turns) {
    const threads = Object.entries(turns.threads).map(([name, calls]) => [
      name,
      calls === 'background' ? calls : calls.map((call) => asStep(call, stretch, true)),
    ]);
    return { [verb]: Object.fromEntries(threads), at: 'accesses', schedules: turns.schedules };
  }
  if (!race) {
    const expect = ['load', 'run'].includes(verb) ? undefined : { errno: 'any' };
    const isLong = long || inThread || ['load', 'unload', 'run'].includes(verb);
    return { [verb]: value, expect, timeout: within(isLong ? longSeconds : callSeconds) };
  }
  const threads = Object.entries(race.threads).map(([name, calls], cpu) => {
    const steps = calls.map((call) => asStep(call, stretch, true));
    return [name, { cpu, steps: [{ repeat: { times: race.times, steps } }] }];
  });
  // Each call's own timeout detects a hang. The step's timeout only has to allow for all the calls in sequence.
  const count = race.times * Object.values(race.threads).flat().length;
  return { [verb]: Object.fromEntries(threads), timeout: within(longSeconds + count * callSeconds) };
}

/** Writes probes as the YAML of a suite that will be stored in `file`, with one step on each line. */
export function probeSuiteText(
  file: string,
  { name, profile, folders, only, board, vm }: SuiteHeader,
  probes: readonly Probe[],
): string {
  const stretch = hostSlowdown();
  const modules = folders.map((folder) => ({
    path: relative(dirname(file), folder) || '.',
    load: false,
    only: only?.[folder],
  }));
  const tests = probes.map((it) => ({
    name: it.name,
    ...it.keys,
    steps: it.calls.map((call) => asStep(call, stretch)),
  }));
  const document = new Document({ name, profile, vm, board, modules, tests }, { aliasDuplicateObjects: false });
  visit(document, (_, node, ancestors) => {
    if (isMap(node) && (node.has('timeout') || node.has('load'))) node.flow = true;
    if (isScalar(node) && ancestors.length > 0 && `${node.value}`.includes('\n')) node.type = 'QUOTE_DOUBLE';
  });
  return document.toString({ lineWidth: 0, doubleQuotedAsJSON: true });
}
