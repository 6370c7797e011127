import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { createInterface } from 'node:readline';
import { EnvironmentError } from '../../../base/errors.js';
import { shellLine } from '../../../base/shell-line.js';
import { within } from '../../../host/deadline.js';
import type { RunnerSpec } from '../../../spec/project/runners.js';
import { type Channel, Link } from './link.js';
import { inSeconds, script, withVariables, work } from './scripts.js';

/** Who has a runner, as others who want it are told. */
export function leaseOwner(): string {
  return `${process.env.USER ?? process.getuid?.()}@${hostname()}, pid ${process.pid}`.replace(/[^\w@., -]/g, '_');
}

export interface LeaseRequest {
  spec: RunnerSpec;
  /** A private folder, for the socket of the connection. */
  folder: string;
  signal: AbortSignal;
  /** For a runner's own kernel: the busybox to send, and what to do while another has the lease. */
  own?: { busybox: string; onBusy(owner: string): void };
  /** For a kernel under test: the ssh settings that reach it. */
  settings?: string[];
}

/** The shell functions that every script under a lease has. */
const functions = (): string => `${script('settings')}\n${script('tidy')}`;

/**
 * The use of one boot of a runner, over one connection. A keeper on the runner holds it while this side keeps
 * talking, and undoes all that was done there when it stops, for whatever reason.
 */
export class Lease {
  /** Settles with the reason once the keeper or the link is gone. */
  readonly lost: Promise<string>;
  /** Whether that has happened. */
  over = false;
  readonly #sent = new Set<string>();
  readonly #heartbeat: NodeJS.Timeout;

  private constructor(
    /** Runs scripts in the runner's own shell. */
    readonly link: Link,
    private readonly keeper: Channel,
    /** What a script starts with, to get to the lease's files. */
    private readonly entrance: string,
  ) {
    this.#heartbeat = setInterval(() => keeper.input.write('alive\n'), link.spec.lease / 4);
    this.lost = keeper.ended.then((why) => {
      clearInterval(this.#heartbeat);
      this.over = true;
      return why ?? 'its lease ran out';
    });
  }

  /** Waits for as long as another has it. */
  static async take({ spec, folder, signal, own, settings = [] }: LeaseRequest): Promise<Lease> {
    const token = randomUUID();
    const socket = `${folder}/${token.slice(0, 8)}`;
    const keeper = withVariables({ token, seconds: inSeconds(spec.lease) }, functions(), script('keep'));
    const busybox = own && readFileSync(own.busybox);
    const variables = { keeper, owner: leaseOwner(), size: busybox?.length, patience: inSeconds(spec.timeout) };
    const master = Link.to(spec, [...settings, 'ControlMaster=yes', `ControlPath=${socket}`]);
    // An interruption ends the wait, but not a lease that is held: that is given back in good order.
    const waiting = new AbortController();
    const giveUp = (): void => waiting.abort(signal.reason);
    signal.throwIfAborted();
    signal.addEventListener('abort', giveUp);
    try {
      const channel = await master.open(own ? withVariables(variables, script('lease')) : keeper, waiting.signal);
      for await (const line of createInterface(channel.output)) {
        const [, word, rest = ''] = /^(\w+) ?(.*)/.exec(line) ?? [];
        if (word === 'busy') own?.onBusy(rest || 'another run');
        if (word === 'send') channel.input.write(busybox);
        if (word !== 'held') continue;
        // The token shows that the process is still this lease's keeper.
        const check = `[ -e /proc/${Number(rest)}/root${work}/${token} ] || { echo the lease has run out >&2; exit 1; }`;
        const enter = own ? `nsenter --target ${Number(rest)} --mount` : '';
        return new Lease(Link.through(spec, socket), channel, `${check}\nexec ${enter}`);
      }
      const why = await channel.ended;
      signal.throwIfAborted();
      throw new EnvironmentError(`cannot take the lease of the runner ${spec.name}: ${why ?? 'its keeper ended'}`);
    } catch (error) {
      waiting.abort();
      throw error;
    } finally {
      signal.removeEventListener('abort', giveUp);
    }
  }

  /** Runs a script in busybox, and returns what it printed. `what` completes "cannot ...". */
  run(what: string, text: string, signal?: AbortSignal, input?: Buffer | string): Promise<string> {
    return this.link.run(what, this.#inBusybox([], text), signal, input);
  }

  /** Starts a script in busybox, with mounts of its own. */
  openApart(text: string, signal: AbortSignal): Promise<Channel> {
    return this.link.open(this.#inBusybox([`${work}/bin/unshare`, '-m'], text), signal);
  }

  /** Sends a file of the host, once for each `id`, and returns its path on the runner. */
  async send({ id, file }: { id: string; file: string }, signal: AbortSignal): Promise<string> {
    const path = `${work}/file-${id.replace(/\W/g, '').slice(-64)}`;
    if (!this.#sent.has(id)) await this.run('store a file', `cat >${path}`, signal, readFileSync(file));
    this.#sent.add(id);
    return path;
  }

  /** Has the keeper force a reboot, unless the machine goes down within half the lease's time. */
  forceRebootSoon(): void {
    this.keeper.input.write('reboot\n');
  }

  /** Tells the keeper to end, waits so long for it to have tidied up, and closes the connection. Returns whether it did. */
  async end(ms: number): Promise<boolean> {
    using _keeper = this.keeper;
    clearInterval(this.#heartbeat);
    this.keeper.input.end();
    // ssh also ends, with a reason, once it has given up on a dead link.
    return (await within(ms, this.keeper.ended)) === undefined;
  }

  #inBusybox(wrapper: string[], text: string): string {
    const body = withVariables({}, 'PATH=$work/bin:$PATH', functions(), text);
    return `${this.entrance} ${shellLine([...wrapper, `${work}/bin/sh`, '-c', body])}`;
  }
}
