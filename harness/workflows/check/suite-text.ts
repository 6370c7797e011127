import { dirname, relative } from 'node:path';
import { Document, isMap, isScalar, visit } from 'yaml';
import { hostStretch } from '../../host/load.js';
import type { Call } from './calls.js';
import type { Probe } from './probes.js';

/** What a suite of probes says besides its tests. */
export interface Heading {
  name: string;
  profile?: string;
  folders: readonly string[];
}

/** A call that is still there this long after its first signal is looked into as a hang. */
const callSeconds = 10;
/** For a load, an unload, a command, or a call that may have to wait for another thread's. */
const longSeconds = 30;

/** A call as a step of a spec. But for a load, whatever a system call answers is accepted. */
function asStep({ verb, value, race }: Call, stretch: number, inThread = false): object {
  const within = (seconds: number): string => `${Math.ceil(seconds * stretch)}s`;
  if (!race) {
    const expect = ['load', 'run'].includes(verb) ? undefined : { errno: 'any' };
    const long = inThread || ['load', 'unload', 'run'].includes(verb);
    return { [verb]: value, expect, timeout: within(long ? longSeconds : callSeconds) };
  }
  const threads = Object.entries(race.threads).map(([name, calls], cpu) => {
    const steps = calls.map((call) => asStep(call, stretch, true));
    return [name, { cpu, steps: [{ repeat: { times: race.times, steps } }] }];
  });
  // A hang shows in the timeout of its own call. That of the whole only makes room for all of them, taken in turns.
  const count = race.times * Object.values(race.threads).flat().length;
  return { [verb]: Object.fromEntries(threads), timeout: within(longSeconds + count * callSeconds) };
}

/** Probes as a suite that is to be stored in `file`, with a step a line. */
export function suiteText(file: string, { name, profile, folders }: Heading, probes: readonly Probe[]): string {
  const stretch = hostStretch();
  const document = new Document(
    {
      name,
      profile,
      modules: folders.map((folder) => ({ path: relative(dirname(file), folder) || '.', load: false })),
      tests: probes.map((probe) => ({
        name: probe.name,
        ...probe.keys,
        steps: probe.calls.map((call) => asStep(call, stretch)),
      })),
    },
    { aliasDuplicateObjects: false },
  );
  visit(document, (_, node, ancestors) => {
    if (isMap(node) && (node.has('timeout') || node.has('load'))) node.flow = true;
    if (isScalar(node) && ancestors.length > 0 && `${node.value}`.includes('\n')) node.type = 'QUOTE_DOUBLE';
  });
  return document.toString({ lineWidth: 0, doubleQuotedAsJSON: true });
}
