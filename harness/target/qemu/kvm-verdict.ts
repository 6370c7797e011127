import { accessSync, constants, readFileSync, rmSync } from 'node:fs';
import { hostname } from 'node:os';
import { defaultArchitecture } from '../../base/architecture.js';
import { errorCode } from '../../base/errors.js';
import { Cache } from '../../build/cache/cache.js';
import { readJson, writeJson } from '../../build/cache/json-file.js';
import { cacheFolder } from '../../build/cache/location.js';
import { stampOf } from '../../build/cache/program-versions.js';
import { streamProgress } from '../../host/progress.js';

/** Why /dev/kvm cannot be opened, with the fix. */
export function kvmObstacle(): string | undefined {
  try {
    accessSync('/dev/kvm', constants.R_OK | constants.W_OK);
    return undefined;
  } catch (error) {
    if (errorCode(error) === 'ENOENT')
      return 'there is no /dev/kvm; turn on virtualisation in the firmware, or pass the device to this container or virtual machine';
    return 'this user may not open /dev/kvm; join the group "kvm" and log in again';
  }
}

/** Whether an error says that QEMU could not set up KVM, before any code of the guest ran. */
export const blamesKvm = (message: string): boolean =>
  /failed to initialize kvm|invalid accelerator kvm|kvm_init_vcpu|failed to set MSR/i.test(message);

/** These errors end when another hypervisor quits or memory is freed. */
const passing = /resource busy|Cannot allocate memory|Too many open files|temporarily unavailable/i;

/** What the last boot under KVM showed. */
export interface KvmVerdict {
  /** Why the boot failed. Undefined if it worked. */
  failure?: string;
  /** When the verdict expires, in milliseconds since 1970. Undefined if it holds until the host reboots. */
  until?: number;
}

interface Stored extends KvmVerdict {
  /** The boot of the host during which the verdict was reached. */
  bootId: string;
  /** The number of failures in a row. */
  failures: number;
}

const firstWaitMs = 5 * 60_000;
const longestMs = 24 * 3_600_000;

const bootId = (): string => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8');

/**
 * Remembers between runs whether KVM works with one QEMU. Only a clear refusal lasts until the host reboots. A boot may
 * also fail because the host is busy, so that verdict lasts five minutes, and four times as long each time it recurs.
 */
export class KvmRecord {
  readonly #note: string;

  constructor(cache: Cache, program: string) {
    this.#note = cache.note('kvm-verdict', hostname(), stampOf(program));
  }

  /** Returns undefined if there is no verdict, or if it has expired. */
  read(now = Date.now()): KvmVerdict | undefined {
    const stored = readJson<Stored>(this.#note);
    if (stored?.bootId !== bootId()) return undefined;
    const { failure, until } = stored;
    // An end that is too far off means that the clock has been set back.
    return until === undefined || (now < until && until - now <= longestMs) ? { failure, until } : undefined;
  }

  write(failure: string | undefined, now = Date.now()): void {
    // Runs that start together and all find the host busy count as one failure.
    const recurs = !this.read(now)?.failure;
    const failures = failure ? (readJson<Stored>(this.#note)?.failures ?? 0) + Number(recurs) : 0;
    const lastsMs = failure ? Math.min(firstWaitMs * 4 ** (failures - 1), longestMs) : longestMs;
    const refused = failure && blamesKvm(failure) && !passing.test(failure);
    const stored: Stored = { bootId: bootId(), failures, failure, until: refused ? undefined : now + lastsMs };
    writeJson(this.#note, stored);
  }

  forget(): void {
    rmSync(this.#note, { force: true });
  }
}

/** The verdict for the host's QEMU, if there is a QEMU and a cache to ask. */
function lastVerdict(signal: AbortSignal): KvmVerdict | undefined {
  try {
    using cache = new Cache(cacheFolder().folder, streamProgress(process.stderr), signal);
    return new KvmRecord(cache, defaultArchitecture.qemu.program).read();
  } catch {
    // Other lines of `kernrig doctor` report a missing QEMU and an unusable cache.
    return undefined;
  }
}

/** The line about KVM for `kernrig doctor`. Emulation is no fault, so the check never fails. */
export function describeKvm(signal: AbortSignal): { ok?: true; text: string } {
  const obstacle = kvmObstacle();
  if (obstacle) return { text: `KVM: ${obstacle}. Tests run under emulation until then` };
  const verdict = lastVerdict(signal);
  if (!verdict) return { ok: true, text: '/dev/kvm opens; the next run tries a boot with it' };
  if (!verdict.failure) return { ok: true, text: 'KVM has booted a guest' };
  const when =
    verdict.until === undefined
      ? 'after a reboot of this host or an update of QEMU'
      : `in ${Math.ceil((verdict.until - Date.now()) / 60_000)} min`;
  const lines = [
    'KVM: /dev/kvm opens, but a trial boot failed. Tests run under emulation, which is slower.',
    ...verdict.failure.split('\n'),
    `kernrig tries again ${when}, or at once with --accel kvm.`,
  ];
  return { text: lines.join('\n  ') };
}
