import { adviceLabel, type Note } from '../../../results/notes.js';
import { defectsOf, isPinning } from '../defects.js';
import { minimise } from '../minimise.js';
import type { ProbeRun } from '../prober.js';
import type { Probe } from '../probes/calls.js';

// A module may rightly hold a reference to itself for as long as something exists that a command has made, such as a table
// or a device. A reference that stays after a command which failed, or after none, is a defect.

const commands = ['write', 'ioctl', 'netlink'];
const mostAttempts = 12;

const isOnlyPinned = (run: ProbeRun): boolean => {
  const defects = defectsOf(run);
  return defects.length > 0 && defects.every(isPinning);
};

/** Cuts down a replay that left the module in use. If a command that succeeded did that, the result has `advice`. */
export async function examinePinning(replay: ProbeRun): Promise<{ run: ProbeRun; advice?: Note }> {
  if (!isOnlyPinned(replay)) return { run: replay };
  async function attempt(calls: Probe['calls']): Promise<ProbeRun | undefined> {
    const again = await replay.again({ ...replay.probe, calls });
    return isOnlyPinned(again) ? again : undefined;
  }
  const run = (await minimise(replay.probe.calls, undefined, attempt, mostAttempts)) ?? replay;
  const { call, reply } = run.answers.findLast((it) => it.call.role === 'harsh') ?? {};
  if (!call || !commands.includes(call.verb) || reply?.errno !== 0) return { run };
  const text = `${call.verb} of ${call.node} can keep the module from being unloaded, and the search went on without it`;
  return { run, advice: { code: 'advice', text: adviceLabel + text } };
}
