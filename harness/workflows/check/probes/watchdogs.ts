import { failureFields } from '../../../results/failures.js';
import { defectsOf } from '../defects.js';
import type { ProbeResult } from '../prober.js';
import { type Probe, type ProbeCall, ProbeFile, defaultWait as wait } from './calls.js';
import { type ProbedModule, type ProbeKind, probe } from './probe.js';

// A watchdog that is closed without the character V goes on running, holds on to its module, and reboots the machine.
// So it gets none of the probes for other devices.

/** The requests of <linux/watchdog.h>. */
const [getSupport, getStatus, setOptions, keepAlive] = [0x80285700, 0x80045701, 0x80045704, 0x80045705];
const [setTimeoutTo, setPretimeout, getTimeLeft] = [0xc0045706, 0xc0045708, 0x8004570a];
const [disable, enable] = [1, 2];
const timeouts = [255, 256, 65_535, 65_536, 2 ** 31 - 1, 60];

function watchdogCalls(path: string): ProbeCall[] {
  const file = new ProbeFile({ path, own: false });
  const ioctl = (request: number, argument = 0): ProbeCall => {
    const hex = Buffer.from(Uint32Array.of(argument).buffer).toString('hex');
    return { ...file.close(), verb: 'ioctl', value: { fd: file.fd, request, hex, size: 40, wait }, role: 'harsh' };
  };
  return file.with(
    ['wronly'],
    ...[getSupport, getStatus].map((request) => ioctl(request)),
    ...timeouts.flatMap((seconds) => [ioctl(setTimeoutTo, seconds), ioctl(keepAlive), ioctl(getTimeLeft)]),
    ...[ioctl(setPretimeout, 10), ioctl(setOptions, disable), ioctl(setOptions, enable)],
    file.write({ data: 'V' }),
  );
}

/**
 * Returns the probe of a watchdog, or the reason why it would rightly keep its module loaded. A defect in
 * the first attempt to stop it is reported in either case.
 */
async function feedAndStop(name: string, module: ProbedModule, path: string): Promise<Probe | ProbeResult | string> {
  if (!/\.stop\s*=/.test(module.source)) return 'the driver cannot stop it';
  const file = new ProbeFile({ path, own: false });
  const stop = file.with(['wronly'], file.write({ data: 'V' }));
  const run = await module.run(probe(name, module, [], stop, { leaks: 'off', leftovers: false }));
  const { finished } = run;
  if (!finished.log?.includes('nowayout prevents watchdog being stopped'))
    return probe(name, module, [], watchdogCalls(path));
  const failures = failureFields(finished.result.failures?.filter(({ kind }) => kind !== 'unload') ?? []);
  const rest = { ...run, finished: { ...finished, result: { ...finished.result, ...failures } } };
  if (defectsOf(rest).length > 0) return { runs: [rest], complete: false };
  return 'nowayout is set, so it cannot be stopped; try --param nowayout=0';
}

export const watchdogProbes: ProbeKind = {
  stage: 1,
  covers: true,
  probes: (module) =>
    module.watchdogs.map((path) => {
      const name = `feed and stop ${path}`;
      return { name, expand: () => feedAndStop(name, module, path) };
    }),
};
