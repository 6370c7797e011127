import { once } from 'node:events';
import { type Duplex, PassThrough, type Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { EnvironmentError } from '../../../base/errors.js';
import { shellJoin } from '../../../base/shell-line.js';
import { timedOut, within } from '../../../host/deadline.js';
import { hostSlowdown } from '../../../host/load.js';
import { formatDuration } from '../../../host/progress.js';
import { attempt, spawnTethered } from '../../../host/subprocess.js';
import { requireProgram } from '../../../host/tools.js';
import { localHost, type RunnerSpec } from '../../../spec/project/runners.js';
import { inSeconds } from './scripts.js';

export interface RemoteScript extends Disposable {
  input: Duplex;
  output: Readable;
  /** Resolves when the script or the link has ended, with the reason if that was a failure. */
  ended: Promise<string | undefined>;
}

export class Unreachable extends EnvironmentError {
  /** Whether an sshd answered, and one side did not accept the other's key. */
  readonly refused: boolean;

  constructor(name: string, why: string) {
    const fix = /^sudo|sudo: not found/.test(why)
      ? '; log in as root, or let sudo run without a password'
      : /Host key verification failed/.test(why)
        ? ' Log in once with ssh, to check its key.'
        : '';
    super(`cannot reach the runner ${name}: ${why}${fix}`);
    this.refused = /Host key verification failed|Permission denied|Too many authentication/.test(why);
  }
}

/** This line works in any login shell. The script follows on stdin, where nothing needs quoting. */
const rootShell = '[ $(id -u) = 0 ] && exec sh -s $SSH_CONNECTION; exec sudo -n sh -s $SSH_CONNECTION';
/** Output before this marker comes from login scripts, and is skipped. */
const greeting = 'kernrig: ready\n';

const asOptions = (settings: string[]): string[] => settings.flatMap((setting) => ['-o', setting]);

/** ssh keeps the first value of each setting, so these override the user's. */
function sshArguments({ ssh, lease, host }: RunnerSpec, settings: string[]): string[] {
  const unattended = ['BatchMode=yes', 'RequestTTY=no', 'RemoteCommand=none', 'ClearAllForwardings=yes'];
  const alone = ['ForwardAgent=no', 'ForwardX11=no', 'ControlPath=none', 'ControlPersist=no'];
  const alive = [`ServerAliveInterval=${inSeconds(lease / 4)}`, 'ServerAliveCountMax=3'];
  const patience = `ConnectTimeout=${inSeconds(10_000 * hostSlowdown())}`;
  return [...asOptions([...settings, ...unattended, ...alone, ...alive]), ...ssh, '-o', patience, '--', host];
}

function failureReason(stderr: string, exit: string): string {
  // From OpenSSH 10.1 on, ssh warns of an older server's key exchange in lines that start with two stars.
  const lines = stderr.split(/[\r\n]+/).filter((line) => line.trim() !== '' && !line.startsWith('** '));
  return lines.slice(-2).join(' ') || exit;
}

/** Runs shell scripts on a runner as root. */
export class Link {
  private constructor(
    readonly spec: RunnerSpec,
    /** The arguments for ssh, or undefined for a local runner. */
    private readonly ssh: string[] | undefined,
  ) {}

  static to(spec: RunnerSpec, settings: string[] = []): Link {
    return new Link(spec, spec.host === localHost ? undefined : sshArguments(spec, settings));
  }

  /**
   * Returns a link that shares the connection behind `socket`. It never reconnects, which might reach another kernel.
   */
  static through(spec: RunnerSpec, socket: string): Link {
    const shared = ['-F', '/dev/null', '-T', ...asOptions([`ControlPath=${socket}`, 'ProxyCommand=false']), 'runner'];
    return new Link(spec, spec.host === localHost ? undefined : shared);
  }

  /** Starts a script. Nothing may be written to it before this returns, as the shell would take it for more script. */
  async open(script: string, signal?: AbortSignal): Promise<RemoteScript> {
    const shell = ['sh', '-c', rootShell];
    const command = this.ssh ? [requireProgram('ssh'), ...this.ssh, shellJoin(shell)] : shell;
    const group = spawnTethered('sh', ['-c', 'exec "$@" <&4 4<&-', 'sh', ...command], {
      cwd: this.spec.folder,
      descriptors: ['pipe'],
      signal,
    });
    const input = (group.sockets[0] as Duplex).on('error', () => {});
    const output = new PassThrough();
    let [heard, stderr] = [Buffer.alloc(0), ''];
    group.stderr.setEncoding('utf8').on('data', (chunk: string) => {
      stderr = (stderr + chunk).slice(-4096);
    });
    group.stdout.on('data', function listen(chunk: Buffer) {
      heard = Buffer.concat([heard, chunk]);
      const start = heard.indexOf(greeting);
      if (start < 0) return;
      output.write(heard.subarray(start + greeting.length));
      group.stdout.off('data', listen).pipe(output, { end: false });
      output.emit('greeted');
    });
    const close = (): void => {
      input.destroy();
      group.kill();
    };
    const ended = group.exited.then(({ exitCode, signal: by }) => {
      output.end();
      return exitCode === 0 ? undefined : failureReason(stderr, by ? `killed by ${by}` : `exit ${exitCode}`);
    });
    const path = 'export LC_ALL=C PATH="$PATH:/usr/local/sbin:/usr/sbin:/sbin"';
    input.write(`{\n${path}\nprintf %s ${shellJoin([greeting])}\n${script}\nexit\n}\n`);

    const greeted = once(output, 'greeted').then(() => true as const);
    const outcome = await within(this.spec.timeout, Promise.race([greeted, ended]));
    if (outcome === true) return { input, output, ended, [Symbol.dispose]: close };
    close();
    signal?.throwIfAborted();
    throw new Unreachable(this.spec.name, outcome === timedOut ? 'it starts no shell' : (outcome ?? 'its shell ended'));
  }

  /** Runs a script to its end, and returns what it printed. `what` completes "cannot ...". */
  async run(what: string, script: string, signal?: AbortSignal, input: Readable | string = ''): Promise<string> {
    using channel = await this.open(script, signal);
    // A script that ends before it has read everything gives its own reason.
    pipeline(typeof input === 'string' ? [input] : input, channel.input).catch(() => {});
    const outcome = await within(this.spec.timeout, Promise.all([text(channel.output), channel.ended]));
    signal?.throwIfAborted();
    const [answer, failure] =
      outcome === timedOut ? ['', `no answer in ${formatDuration(this.spec.timeout)}`] : outcome;
    if (failure) throw new EnvironmentError(`cannot ${what} on the runner ${this.spec.name}: ${failure}`);
    return answer;
  }
}

/** Returns the version banners of the sshd at a runner's address, which it sends before any key is checked. */
export async function readBanners(spec: RunnerSpec, signal?: AbortSignal): Promise<string[]> {
  const settings = ['LogLevel=DEBUG1', 'PreferredAuthentications=none', 'StrictHostKeyChecking=yes'];
  const { stderr } = await attempt('ssh', [...sshArguments(spec, settings), 'exit'], { cwd: spec.folder, signal });
  return [...stderr.matchAll(/remote software version (.*)/g)].map(([, banner = '']) => banner.trim());
}
