import { callSites } from '../../../findings/source/call-sites.js';
import { adviceLabel, type Note } from '../../../results/notes.js';
import { defectsOf, isPinning } from '../defects.js';
import { minimise } from '../minimise.js';
import type { ProbeRun } from '../prober.js';
import type { Probe } from '../probes/calls.js';
import type { ProbedModule } from '../probes/probe.js';

// A module may rightly hold a reference to itself for as long as something exists that a command has made, such as a table
// or a device. A reference is a defect if it stays after a command that failed, or after none, or if no code could drop it.

const commands = ['write', 'ioctl', 'netlink'];
const mostAttempts = 12;

const isOnlyPinned = (run: ProbeRun): boolean => {
  const defects = defectsOf(run);
  return defects.length > 0 && defects.every(isPinning);
};

/** Whether a further command might drop a reference. A file's `open` and `release` cannot, since the replay has run both. */
async function mayDropLater({ built, symbols, source }: ProbedModule): Promise<boolean> {
  // If the module takes no reference itself, the kernel holds one for it, and drops it too.
  if (!symbols.has('try_module_get') && !symbols.has('__module_get')) return true;
  const puts = await callSites({ ...built, loads: [] }, /^module_put$/);
  if (puts.length === 0) return symbols.has('module_put') || symbols.has('__module_put_and_kthread_exit');
  return puts.some((site) => !new RegExp(`\\.(open|release)\\s*=\\s*&?${site.function}\\b`).test(source));
}

/** Cuts down a replay that left the module in use. If that may be intended, the result has `advice`. */
export async function examinePinning(
  replay: ProbeRun,
  module: ProbedModule,
): Promise<{ run: ProbeRun; advice?: Note }> {
  if (!isOnlyPinned(replay)) return { run: replay };
  async function attempt(calls: Probe['calls']): Promise<ProbeRun | undefined> {
    const again = await replay.again({ ...replay.probe, calls });
    return isOnlyPinned(again) ? again : undefined;
  }
  const run = (await minimise(replay.probe.calls, undefined, attempt, mostAttempts)) ?? replay;
  const { call, reply } = run.answers.findLast((it) => it.call.role === 'harsh') ?? {};
  if (!call || !commands.includes(call.verb) || reply?.errno !== 0 || !(await mayDropLater(module))) return { run };
  const text = `${call.verb} of ${call.node} can keep the module from being unloaded, and the search went on without it`;
  return { run, advice: { code: 'advice', text: adviceLabel + text } };
}
