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

/** A kernel that has been sent to a runner, with all that it needs. */
export interface Departure {
  kernel: Kernel;
  image: BootImage;
  cmdline: string;
}

const always = [
  'rdinit=/kernrig/init nokaslr',
  // A panic brings the runner's own kernel back. An oops does not panic, so that its report can cross the network.
  'panic=5',
  'loglevel=5 console_msg_format=syslog printk.time=1 printk.devkmsg=on log_buf_len=16M',
];

/** x86 cuts a longer one without a word. */
const longestCmdline = 2000;

/** The command line of a kernel under test, but for its nonce. The plan's own words come last, and so win. */
export function commandLine(
  spec: RunnerSpec,
  own: RunnerFacts,
  kernel: Kernel,
  asked: string,
  isolate: boolean,
): string {
  // Its console and its way to reboot are properties of the machine.
  const inherited = own.cmdline.split(' ').filter((word) => /^(console|reboot)=/.test(word));
  const words = [spec.cmdline, asked].filter(Boolean).join(' ');
  const usable = own.cpus.filter((cpu) => cpu < Number(kernel.config.get('NR_CPUS') ?? 1));
  const isolating = isolate && usable.length > 1 && !/(^| )isolcpus=/.test(words);
  const isolation = isolating && `isolcpus=domain,managed_irq,${spec.cpu ?? usable.at(-1)}`;
  return [...inherited, ...always, isolation, words].filter(Boolean).join(' ');
}

/** Has the runner's own kernel reboot, or start the one that is loaded. It returns once that is under way. */
export async function takeDown({ lease }: LeasedBoot, kexec?: { image: string; cmdline: string }): Promise<void> {
  const { timeout, watchdog } = lease.link.spec;
  const how = kexec ? 'kexec' : 'reboot';
  const variables = { how, ...kexec, patience: inSeconds(timeout), watchdog: watchdog ? 'yes' : '' };
  await lease.run(how, withVariables(variables, script('leave')));
}

/** Sends a kernel, and starts it. Until this returns, the runner's own kernel runs on. */
export async function depart(
  stay: LeasedBoot,
  { kernel, cmdline: words }: Omit<Departure, 'image'>,
  folder: string,
  { signal }: BuildContext,
): Promise<Departure> {
  const cmdline = `kernrig.nonce=${randomBytes(16).toString('hex')} ${words}`;
  if (Buffer.byteLength(cmdline) > longestCmdline)
    throw new EnvironmentError(`the kernel's command line is longer than ${longestCmdline} bytes`);
  const [sent, image] = await Promise.all([
    stay.lease.send({ id: kernel.id, file: kernel.image }, signal),
    packBootImage(stay.lease, stay.own, folder, signal),
  ]);
  signal.throwIfAborted();
  stay.console.clear();
  await takeDown(stay, { image: sent, cmdline });
  return { kernel, image, cmdline };
}

/** Only a console can show that the kernel is to blame; without one, it may as well be the network. */
function explainSilence(stay: LeasedBoot, { kernel, image, cmdline }: Departure, last: RunnerState | undefined): Error {
  const { name, timeout, console } = stay.lease.link.spec;
  if (last?.type === 'own' && last.boot === stay.own.boot)
    return new EnvironmentError(`the runner ${name} was told to kexec, and still runs its own kernel`);
  const printed = consoleOf({ ...stay, booted: true });
  const initSaid = [...printed.matchAll(/kernrig init: ([^\r\n]*)/g)].at(-1)?.[1];
  if (initSaid && !parseConsole(printed).some(startsFatalReport))
    return new EnvironmentError(`${kernel.release} booted on the runner ${name}, but ${initSaid}`);
  const what =
    last?.type === 'absent'
      ? `it did not answer within ${formatDuration(timeout)}`
      : 'the runner came back on its own kernel';
  if (stay.console.text !== '' && /(^| )console=/.test(cmdline))
    return new BootError(`the kernel did not boot: ${what}`, printed);
  const blind =
    console === undefined ? 'a "console" command would show why' : (stay.console.failure ?? 'its console is silent');
  return new EnvironmentError(
    `${kernel.release} was not reached on the runner ${name}: ${what}\n` +
      `its "kconfig" must build in the driver of ${image.card}, ${image.driver}; ${blind}`,
  );
}

/** Waits for the kernel that was started, and has it prove that it is that one. */
export async function arrive(
  stay: LeasedBoot,
  departure: Departure,
  folder: string,
  { signal }: BuildContext,
): Promise<LeasedBoot> {
  const { spec } = stay.lease.link;
  const { kernel, image, cmdline } = departure;
  let last: RunnerState | undefined;
  const up = await watchFor(spec, signal, (seen) => {
    last = seen;
    if (seen.type === 'booted') return seen.tag === image.tag;
    return seen.type === 'own' && seen.boot !== stay.own.boot ? false : undefined;
  });
  if (!up) throw explainSilence(stay, departure, last);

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
      console: stay.console,
      own: stay.own,
      booted: { tag: image.tag, cmdline: answered },
      nextRecord: 0,
    };
  } catch (error) {
    await lease.end(1000);
    throw error;
  }
}
