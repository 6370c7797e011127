import { randomBytes } from 'node:crypto';
import { EnvironmentError } from '../../../base/errors.js';
import { parseConsole } from '../../../base/log-line.js';
import type { BuildContext } from '../../../build/context.js';
import type { Kernel } from '../../../build/kernel/kernel.js';
import { startsFatalReport } from '../../../findings/parse.js';
import { formatDuration } from '../../../host/progress.js';
import type { RunnerSpec } from '../../../spec/project/runners.js';
import { BootError } from '../../target.js';
import { consoleOf, type LeasedBoot } from '../leased-boot.js';
import { Lease } from '../ssh/lease.js';
import type { RunnerFacts } from '../ssh/runner-facts.js';
import { type RunnerState, watchFor } from '../ssh/runner-state.js';
import { inSeconds, script, withVariables } from '../ssh/scripts.js';
import { type BootImage, packBootImage } from './boot-image.js';

/** A kernel that a runner has been told to kexec into. */
interface PendingBoot {
  kernel: Kernel;
  image: BootImage;
  cmdline: string;
}

const fixedArguments = [
  'rdinit=/kernrig/init nokaslr',
  // A panic brings the runner's own kernel back. An oops does not panic, so that its report can cross the network.
  'panic=5',
  'loglevel=5 console_msg_format=syslog printk.time=1 printk.devkmsg=on log_buf_len=16M',
];

/** x86 silently truncates a longer command line. */
const maxCmdlineBytes = 2000;

/** Builds the command line of a kernel under test, without its nonce. The user's arguments come last, so they win. */
export function runnerCmdline(
  spec: RunnerSpec,
  own: RunnerFacts,
  kernel: Kernel,
  asked: string,
  isolate: boolean,
): string {
  // The console and the reboot method depend on the machine, so they are copied from its own kernel.
  const inherited = own.cmdline.split(' ').filter((word) => /^(console|reboot)=/.test(word));
  const words = [spec.cmdline, asked].filter(Boolean).join(' ');
  const usable = own.cpus.filter((cpu) => cpu < Number(kernel.config.get('NR_CPUS') ?? 1));
  const isolating = isolate && usable.length > 1 && !/(^| )isolcpus=/.test(words);
  const isolation = isolating && `isolcpus=domain,managed_irq,${spec.cpu ?? usable.at(-1)}`;
  return [...inherited, ...fixedArguments, isolation, words].filter(Boolean).join(' ');
}

/** Makes the runner's own kernel reboot or kexec. Returns as soon as the shutdown has begun. */
export async function shutDown({ lease }: LeasedBoot, kexec?: { image: string; cmdline: string }): Promise<void> {
  const { timeout, watchdog } = lease.link.spec;
  const how = kexec ? 'kexec' : 'reboot';
  const variables = { how, ...kexec, patience: inSeconds(timeout), watchdog: watchdog ? 'yes' : '' };
  await lease.run(how, withVariables(variables, script('leave')));
}

/** From OpenSSH 10.4 on, sshd drops every connection if it cannot filter its own system calls. */
export function checkSeccomp({ name }: RunnerSpec, { release, config }: Kernel, { openssh }: BootImage): void {
  if (config.has('SECCOMP_FILTER') || openssh.localeCompare('10.4', 'en', { numeric: true }) < 0) return;
  throw new EnvironmentError(
    `${release} could not be reached on the runner ${name}, whose OpenSSH ${openssh} needs CONFIG_SECCOMP_FILTER; build it with CONFIG_SECCOMP=y`,
  );
}

/** Sends a kernel to the runner and starts the kexec. The runner's own kernel runs until this returns. */
export async function startKexec(
  leased: LeasedBoot,
  { kernel, cmdline: words }: Omit<PendingBoot, 'image'>,
  folder: string,
  { signal }: BuildContext,
): Promise<PendingBoot> {
  const cmdline = `kernrig.nonce=${randomBytes(16).toString('hex')} ${words}`;
  if (Buffer.byteLength(cmdline) > maxCmdlineBytes)
    throw new EnvironmentError(`the kernel's command line is longer than ${maxCmdlineBytes} bytes`);
  const [sent, image] = await Promise.all([
    leased.lease.send({ id: kernel.id, file: kernel.image }, signal),
    packBootImage(leased.lease, leased.own, folder, signal, kernel),
  ]);
  signal.throwIfAborted();
  checkSeccomp(leased.lease.link.spec, kernel, image);
  leased.console.clear();
  await shutDown(leased, { image: sent, cmdline });
  return { kernel, image, cmdline };
}

/** Explains why a kernel did not answer. Only a console can blame the kernel, since the network may be at fault. */
function explainSilence(
  leased: LeasedBoot,
  { kernel, image, cmdline }: PendingBoot,
  last: RunnerState | undefined,
): Error {
  const { name, timeout, console } = leased.lease.link.spec;
  if (last?.type === 'own' && last.boot === leased.own.boot)
    return new EnvironmentError(`the runner ${name} was told to kexec, and still runs its own kernel`);
  const printed = consoleOf({ ...leased, booted: true });
  const initSaid = [...printed.matchAll(/kernrig init: ([^\r\n]*)/g)].at(-1)?.[1];
  if (initSaid && !parseConsole(printed).some(startsFatalReport))
    return new EnvironmentError(`${kernel.release} booted on the runner ${name}, but ${initSaid}`);
  const what =
    last?.type === 'absent'
      ? `it did not answer within ${formatDuration(timeout)}`
      : 'the runner came back on its own kernel';
  if (leased.console.text !== '' && /(^| )console=/.test(cmdline))
    return new BootError(`the kernel did not boot: ${what}`, printed);
  const blind =
    console === undefined ? 'a "console" command would show why' : (leased.console.failure ?? 'its console is silent');
  return new EnvironmentError(
    `${kernel.release} was not reached on the runner ${name}: ${what}\n` +
      `its "kconfig" must have the driver of ${image.card}, ${image.driver}; ${blind}`,
  );
}

/** Waits for the new kernel, takes its lease, and checks by the nonce that it is the kernel that was sent. */
export async function awaitBoot(
  leased: LeasedBoot,
  pending: PendingBoot,
  folder: string,
  { signal }: BuildContext,
): Promise<LeasedBoot> {
  const { spec } = leased.lease.link;
  const { kernel, image, cmdline } = pending;
  let last: RunnerState | undefined;
  const up = await watchFor(spec, signal, (seen) => {
    last = seen;
    if (seen.type === 'booted') return seen.tag === image.tag;
    return seen.type === 'own' && seen.boot !== leased.own.boot ? false : undefined;
  });
  if (!up) throw explainSilence(leased, pending, last);

  const lease = await Lease.take({ spec, folder, signal, settings: image.settings });
  try {
    const [release, answered = ''] = (await lease.run('ask', 'uname -r; cat /proc/cmdline', signal)).split('\n');
    if (release !== kernel.release || !answered.split(' ').includes(cmdline.split(' ')[0] as string)) {
      throw new EnvironmentError(
        `another kernel than the one that was sent answered on the runner ${spec.name}: ${release}, with "${answered}"`,
      );
    }
    return {
      lease,
      console: leased.console,
      own: leased.own,
      booted: { tag: image.tag, cmdline: answered },
      nextRecord: 0,
    };
  } catch (error) {
    await lease.end(1000);
    throw error;
  }
}
