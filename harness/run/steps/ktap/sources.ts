import { decodeStatus } from '../../../agent/errno.js';
import { shellJoin } from '../../../base/shell-line.js';
import type { SelftestChoice } from '../../../build/guest/selftests.js';
import { asSelftest } from '../../detectors/crashes.js';
import type { StepContext } from '../../engine/action.js';
import type { LogRange } from '../../engine/session.js';
import { describeEnd, fatalSignal, guestCommand } from '../command.js';
import { selftestCommand, skipStatus } from './selftests.js';
import { describeLacking, describePartlySkipped, skipReason } from './skips.js';

/** A source of KTAP lines for a `ktap` step. */
export interface KtapSource {
  /** The lines received so far. If the kernel crashes, no more follow. */
  lines(): string[];
  /** Waits for the remaining lines. */
  finish(): Promise<SourceEnd>;
}

export interface SourceEnd {
  /** A problem that fails the step whatever the lines report. */
  problem?: string;
  exit?: number;
  /** The last lines that a command printed. */
  tails: string[];
}

const linesOf = (bytes: Buffer): string[] => bytes.toString().split(/\r?\n/);

/** Reads a command's stdout. The command line continues after a program that exits with the status `tolerated`. */
export function commandSource(command: string, context: StepContext, tolerated?: number): KtapSource {
  const { run, output } = guestCommand(command, context, { keptOnPass: 2 ** 20, tolerated });
  return {
    lines: () => linesOf(output.printed(0)),
    async finish(): Promise<SourceEnd> {
      const { reply, failed } = await run();
      if (failed) return { problem: failed.message, tails: output.tails() };
      const [status, { length }] = [Number(reply.ret), output.printed(0)];
      const { exit } = decodeStatus(status);
      const cut = Number(reply.extra[0]) > length ? `stdout was cut after ${length} bytes` : undefined;
      const killed = fatalSignal(status) === undefined ? undefined : describeEnd(status);
      return { problem: cut ?? killed, exit, tails: output.tails() };
    },
  };
}

/** Reads the kernel log while a command runs or, without a command, from where the last such step stopped. */
export function logSource(command: string | undefined, context: StepContext): KtapSource {
  const { session } = context;
  const log = () => [...session.machine.bootLog, ...session.agent.log.lines];
  const read = session.ktapRanges;
  let range: LogRange | undefined;
  const begin = (from: number): LogRange => read[read.push({ from }) - 1] as LogRange;
  if (command === undefined) range = begin(read.at(-1)?.to ?? 0);
  return {
    lines: () => (range ? log().slice(range.from, range.to) : []).map(({ text }) => text),
    async finish(): Promise<SourceEnd> {
      await session.agent.sync();
      if (context.signal.aborted) return { problem: 'given up', tails: [] };
      range ??= begin(log().length);
      const ending = command === undefined ? { tails: [] } : await commandSource(command, context, skipStatus).finish();
      await session.agent.sync();
      range.to = log().length;
      return ending;
    },
  };
}

function resultLine(title: string, { problem, exit }: SourceEnd, lines: string[]): string {
  if (problem) return `not ok ${title} # ${problem.replaceAll('\n', '; ')}`;
  if (exit === 0) return `ok ${title}`;
  if (exit === skipStatus) return `ok ${title} # SKIP ${skipReason(lines)}`;
  return `not ok ${title} # it exited with status ${exit}`;
}

/** Runs the kernel's selftests one after another. Each program is a case, with its own results nested in it. */
export function selftestSource(choices: SelftestChoice[], context: StepContext): KtapSource {
  const programs = choices.flatMap((choice) =>
    (context.selftests?.get(choice)?.programs ?? []).map((program) => ({
      name: `${choice.folder}:${program.name}`,
      source: commandSource(selftestCommand(choice.folder, program), context),
    })),
  );
  const ofAll = (key: 'preloaded' | 'lacking'): string[] => [
    ...new Set(choices.flatMap((choice) => context.selftests?.get(choice)?.[key] ?? [])),
  ];
  const preloaded = ofAll('preloaded');
  const begun: { name: string; source: KtapSource; result?: string }[] = [];
  return {
    lines: () => [
      `1..${programs.length}`,
      ...begun.flatMap(({ name, source, result }) => [
        ...source.lines().map((line) => `# ${line}`),
        result ?? `not ok ${name} # it did not end`,
      ]),
    ],
    async finish(): Promise<SourceEnd> {
      // The kernel also goes on if a built-in driver fails to start, as kvm_intel does on AMD's processors.
      if (preloaded.length > 0) {
        const load = `${shellJoin(['modprobe', '-a', ...preloaded])} || true`;
        const { failed } = await guestCommand(load, context, { keptOnPass: 2 ** 12, user: 'root' }).run();
        if (failed) return { problem: failed.message, tails: [] };
      }
      const passed = new Map<string, string[]>();
      for (const program of programs) {
        if (context.signal.aborted) return { problem: 'given up', tails: [] };
        context.session.record(program.name);
        begun.push(program);
        const ending = await asSelftest(context.session, program.source.finish);
        const lines = program.source.lines();
        Object.assign(program, { result: resultLine(program.name, ending, lines) });
        if (ending.exit === 0) passed.set(program.name, lines);
      }
      const notes = describePartlySkipped(passed);
      if (notes.length > 0 || passed.size < programs.length) notes.push(...describeLacking(ofAll('lacking')));
      context.session.notes.push(...notes);
      return { tails: [] };
    },
  };
}
