import { randomUUID } from 'node:crypto';
import { createReadStream, readFileSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { EnvironmentError } from '../../../base/errors.js';
import { shellJoin } from '../../../base/shell-line.js';
import { within } from '../../../host/deadline.js';
import type { RunnerSpec } from '../../../spec/project/runners.js';
import { Link, type RemoteScript } from './link.js';
import { inSeconds, script, withVariables, work } from './scripts.js';

/** Describes this process to other runs that wait for the runner. */
export function leaseOwner(): string {
  return `${process.env.USER ?? process.getuid?.()}@${hostname()}, pid ${process.pid}`.replace(/[^\w@., -]/g, '_');
}

interface LeaseRequest {
  spec: RunnerSpec;
  /** A private folder, for the socket of the connection. */
  folder: string;
  signal: AbortSignal;
  /** For the runner's own kernel: the busybox to send, and a callback for while another run holds the lease. */
  own?: { busybox: string; onBusy(owner: string): void };
  /** For a kernel under test: the ssh settings that reach it. */
  settings?: string[];
}

const functions = (): string => `${script('settings')}\n${script('tidy')}`;

/**
 * Exclusive use of one boot of a runner, over one connection. The lease daemon (guest/runner/keep.sh) holds the lease
 * while the host sends heartbeats. When they stop, for any reason, it undoes every change to the runner.
 */
export class Lease {
  /** Resolves with the reason once the lease daemon or the link is gone. */
  readonly lost: Promise<string>;
  /** Whether `lost` has resolved. */
  over = false;
  readonly #sent = new Set<string>();
  readonly #heartbeat: NodeJS.Timeout;

  private constructor(
    /** Runs scripts in the runner's own shell. */
    readonly link: Link,
    private readonly daemon: RemoteScript,
    /** The prefix with which a script enters the lease's mount namespace. */
    private readonly enterPrefix: string,
  ) {
    this.#heartbeat = setInterval(() => daemon.input.write('alive\n'), link.spec.lease / 4);
    this.lost = daemon.ended.then((why) => {
      clearInterval(this.#heartbeat);
      this.over = true;
      return why ?? 'its lease ran out';
    });
  }

  /** Takes the lease, waiting for as long as another run holds it. */
  static async take({ spec, folder, signal, own, settings = [] }: LeaseRequest): Promise<Lease> {
    const token = randomUUID();
    const socket = `${folder}/${token.slice(0, 8)}`;
    const daemonScript = withVariables({ token, seconds: inSeconds(spec.lease) }, functions(), script('keep'));
    const busybox = own && readFileSync(own.busybox);
    const variables = {
      keeper: daemonScript,
      owner: leaseOwner(),
      size: busybox?.length,
      patience: inSeconds(spec.timeout),
    };
    const master = Link.to(spec, [...settings, 'ControlMaster=yes', `ControlPath=${socket}`]);
    // An interruption ends the wait. It does not abort a lease that is already held, which is released cleanly.
    const waiting = new AbortController();
    const giveUp = (): void => waiting.abort(signal.reason);
    signal.throwIfAborted();
    signal.addEventListener('abort', giveUp);
    try {
      const channel = await master.open(own ? withVariables(variables, script('lease')) : daemonScript, waiting.signal);
      for await (const line of createInterface(channel.output)) {
        const [, word, rest = ''] = /^(\w+) ?(.*)/.exec(line) ?? [];
        if (word === 'busy') own?.onBusy(rest || 'another run');
        if (word === 'send') channel.input.write(busybox);
        if (word !== 'held') continue;
        // The token proves that the pid still belongs to this lease's daemon.
        const check = `[ -e /proc/${Number(rest)}/root${work}/${token} ] || { echo the lease has run out >&2; exit 1; }`;
        const enter = own ? `nsenter --target ${Number(rest)} --mount` : '';
        return new Lease(Link.through(spec, socket), channel, `${check}\nexec ${enter}`);
      }
      const why = await channel.ended;
      signal.throwIfAborted();
      throw new EnvironmentError(
        `cannot take the lease of the runner ${spec.name}: ${why ?? 'its lease daemon ended'}`,
      );
    } catch (error) {
      waiting.abort();
      throw error;
    } finally {
      signal.removeEventListener('abort', giveUp);
    }
  }

  /** Runs a script in busybox, and returns what it printed. `what` completes "cannot ...". */
  run(what: string, text: string, signal?: AbortSignal, input?: Readable | string): Promise<string> {
    return this.link.run(what, this.#inBusybox([], text), signal, input);
  }

  open(text: string, signal: AbortSignal): Promise<RemoteScript> {
    return this.link.open(this.#inBusybox([], text), signal);
  }

  openUnshared(text: string, signal: AbortSignal): Promise<RemoteScript> {
    return this.link.open(this.#inBusybox([`${work}/bin/unshare`, '-m'], text), signal);
  }

  /** Sends a file of the host, once for each `id`, and returns its path on the runner. */
  async send({ id, file }: { id: string; file: string }, signal: AbortSignal): Promise<string> {
    const path = `${work}/file-${id.replace(/\W/g, '').slice(-64)}`;
    if (this.#sent.has(id)) return path;
    const { size } = statSync(file);
    const store = `cat >${path} && [ $(stat -c %s ${path}) = ${size} ] && chmod +x ${path} || { rm ${path}; exit 1; }`;
    await this.run(`store ${Math.ceil(size / 2 ** 20)} MiB in memory`, store, signal, createReadStream(file));
    this.#sent.add(id);
    return path;
  }

  /** Tells the lease daemon to force a reboot unless the machine goes down within half the lease time. */
  forceRebootSoon(): void {
    this.daemon.input.write('reboot\n');
  }

  /** Stops the lease daemon and closes the connection. Returns whether the daemon finished cleaning up within `ms`. */
  async end(ms: number): Promise<boolean> {
    using _daemon = this.daemon;
    clearInterval(this.#heartbeat);
    this.daemon.input.end();
    // ssh also exits when it gives up on a dead link, but then with a reason.
    return (await within(ms, this.daemon.ended)) === undefined;
  }

  #inBusybox(wrapper: string[], text: string): string {
    const body = withVariables({}, 'PATH=$work/bin:$PATH', functions(), text);
    return `${this.enterPrefix} ${shellJoin([...wrapper, `${work}/bin/sh`, '-c', body])}`;
  }
}
