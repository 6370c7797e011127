import { decodeStatus } from '../../../agent/errno.js';
import type { SelftestChoice } from '../../../build/guest/selftests.js';
import { asSelftest } from '../../detectors/crashes.js';
import type { StepContext } from '../../engine/action.js';
import { describeEnd, fatalSignal, guestCommand } from '../command.js';
import { type Stretch, stretchesRead } from './kernel-cases.js';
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

/** What a command prints on stdout. It goes on after a program that exits with the status `tolerated`. */
export function commandFeed(command: string, context: StepContext, tolerated?: number): Feed {
  const { run, output } = guestCommand(command, context, { keptOnPass: 2 ** 20, tolerated });
  return {
    lines: () => linesOf(output.printed(0)),
    async finish(): Promise<Ending> {
      const { reply, failed } = await run();
      if (failed) return { trouble: failed.message, tails: output.tails() };
      const [status, { length }] = [Number(reply.ret), output.printed(0)];
      const { exit } = decodeStatus(status);
      const cut = Number(reply.extra[0]) > length ? `stdout was cut after ${length} bytes` : undefined;
      const killed = fatalSignal(status) === undefined ? undefined : describeEnd(status);
      return { trouble: cut ?? killed, exit, tails: output.tails() };
    },
  };
}

/** What the kernel logs while a command runs; without one, all since the last such step. */
export function logFeed(command: string | undefined, context: StepContext): Feed {
  const { session } = context;
  const log = () => [...session.machine.bootLog, ...session.agent.log.lines];
  const read = stretchesRead(session);
  let stretch: Stretch | undefined;
  const begin = (from: number): Stretch => read[read.push({ from }) - 1] as Stretch;
  if (command === undefined) stretch = begin(read.at(-1)?.to ?? 0);
  return {
    lines: () => (stretch ? log().slice(stretch.from, stretch.to) : []).map(({ text }) => text),
    async finish(): Promise<Ending> {
      await session.agent.sync();
      if (context.signal.aborted) return { trouble: 'given up', tails: [] };
      stretch ??= begin(log().length);
      const ending = command === undefined ? { tails: [] } : await commandFeed(command, context, skipStatus).finish();
      await session.agent.sync();
      stretch.to = log().length;
      return ending;
    },
  };
}

function resultLine(title: string, { trouble, exit }: Ending): string {
  if (trouble) return `not ok ${title} # ${trouble.replaceAll('\n', '; ')}`;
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
        const ending = await asSelftest(context.session, program.feed.finish);
        Object.assign(program, { result: resultLine(program.name, ending) });
      }
      return { tails: [] };
    },
  };
}
