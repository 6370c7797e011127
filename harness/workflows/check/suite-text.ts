import { dirname, relative } from 'node:path';
import { Document, isMap, isScalar, visit } from 'yaml';
import { hostStretch } from '../../host/load.js';
import { asStep, type Call } from './calls.js';
import type { Probe } from './probes.js';

/** What a suite of probes says besides its tests. */
export interface Heading {
  name: string;
  profile?: string;
  folders: readonly string[];
}

/** A call that is still there this long after its first signal is looked into as a hang. */
const callSeconds = 10;
/** For a load, an unload or many calls. */
const longSeconds = 30;

function timeoutOf({ verb }: Call, stretch: number): string {
  return `${Math.ceil((['load', 'unload', 'parallel', 'run'].includes(verb) ? longSeconds : callSeconds) * stretch)}s`;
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
        steps: probe.calls.map((call) => ({ ...asStep(call), timeout: timeoutOf(call, stretch) })),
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
