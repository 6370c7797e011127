import { decodeStatus, describeStatus, errnoName } from '../../agent/errno.js';
import type { SelftestChoice } from '../../build/selftests.js';
import type { StepContext } from '../action.js';
import { guestCommand } from '../command.js';
import { tail } from '../excerpt.js';
import type { Session } from '../session.js';
import { selftestCommand, skipStatus } from './selftests.js';

// The places that a `ktap` step gets its lines from.

/** Lines of KTAP that are on their way. */
export interface Feed {
  /** Those so far, which are all there is if the kernel crashes. */
  lines(): string[];
  /** Waits for the rest. */
  finish(): Promise<Ending>;
}

export interface Ending {
  /** What is wrong, whatever the lines say. */
  trouble?: string;
  exit?: number;
  /** The last of what a command printed. */
  tails: string[];
}

const linesOf = (bytes: Buffer): string[] => bytes.toString().split(/\r?\n/);

/** What a command prints on stdout. */
export function commandFeed(command: string, context: StepContext): Feed {
  const { session } = context;
  const { run, printed, tails } = guestCommand(command, context);
  return {
    lines: () => linesOf(printed(0)),
    async finish(): Promise<Ending> {
      const { ret, errno, extra } = await run();
      if (errno !== 0) return { trouble: `the shell could not be started: ${errnoName(errno)}`, tails: [] };
      const stdout = printed(0);
      if (stdout.length > 0) session.record(`stdout:\n${stdout.subarray(0, 2 ** 20)}`);
      for (const text of tail('stderr', printed(1))) session.record(text);
      const { signal, exit } = decodeStatus(Number(ret));
      const cut = Number(extra[0]) > stdout.length ? `stdout was cut after ${stdout.length} bytes` : undefined;
      const killed = signal === undefined ? undefined : `the command ${describeStatus(Number(ret))}`;
      return { trouble: cut ?? killed, exit, tails: tails() };
    },
  };
}

/** How much of each session's log, its boot included, has been read as KTAP. */
const logRead = new WeakMap<Session, number>();

/** What the kernel logs while a command runs; without one, all that no such step has read yet. */
export function logFeed(command: string | undefined, context: StepContext): Feed {
  const { session } = context;
  const log = () => [...session.machine.bootLog, ...session.agent.log.lines];
  let from = command === undefined ? (logRead.get(session) ?? 0) : undefined;
  let to: number | undefined;
  return {
    lines: () => (from === undefined ? [] : log().slice(from, to)).map(({ text }) => text),
    async finish(): Promise<Ending> {
      await session.agent.sync();
      if (context.signal.aborted) return { trouble: 'given up', tails: [] };
      from ??= log().length;
      const ending = command === undefined ? { tails: [] } : await commandFeed(command, context).finish();
      await session.agent.sync();
      to = log().length;
      logRead.set(session, to);
      return ending;
    },
  };
}

function resultLine(title: string, { trouble, exit }: Ending): string {
  if (trouble) return `not ok ${title} # ${trouble}`;
  if (exit === 0) return `ok ${title}`;
  return exit === skipStatus ? `ok ${title} # SKIP` : `not ok ${title} # it exited with status ${exit}`;
}

/** The kernel's selftests, one program after another. Each is a case, with what it prints nested in it. */
export function selftestFeed(choices: SelftestChoice[], context: StepContext): Feed {
  const programs = choices.flatMap((choice) =>
    (context.selftests?.get(choice) ?? []).map((program) => ({
      name: `${choice.folder}:${program.name}`,
      feed: commandFeed(selftestCommand(choice.folder, program), context),
    })),
  );
  const begun: { name: string; feed: Feed; result?: string }[] = [];
  return {
    lines: () => [
      `1..${programs.length}`,
      ...begun.flatMap(({ name, feed, result }) => [
        ...feed.lines().map((line) => `# ${line}`),
        result ?? `not ok ${name} # it did not end`,
      ]),
    ],
    async finish(): Promise<Ending> {
      for (const program of programs) {
        if (context.signal.aborted) return { trouble: 'given up', tails: [] };
        context.session.record(program.name);
        begun.push(program);
        Object.assign(program, { result: resultLine(program.name, await program.feed.finish()) });
      }
      return { tails: [] };
    },
  };
}
