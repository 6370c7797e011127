import { decodeStatus, describeStatus, signals } from '../../../agent/errno.js';
import { tail } from '../../../base/excerpt.js';
import type { Verb } from '../../../spec/suite/steps.js';
import { choice } from '../../../spec/yaml/values.js';
import { type Action, failure, followedBy } from '../../engine/action.js';
import { commandSchema, describeEnd, fatalSignal, firstLine, guestCommand } from '../command.js';
import { firstMismatch } from '../match.js';

/** Runs a command line in the guest's shell. */
export const run: Verb<Action> = (source) => {
  const { text, integer } = source.matchers;
  const line = source.value(commandSchema);
  const expect = source.expect(() => ({
    exit: integer,
    signal: choice(Object.keys(signals), 'SIG'),
    stdout: text,
    stderr: text,
  }));
  if (line === undefined || !expect) return undefined;
  if (expect.exit && expect.signal)
    return source.problems.add(source.node.at, 'a command ends with an "exit" or a "signal"; expect one');

  function wrongEnd(status: number): string | undefined {
    const { signal, exit } = decodeStatus(status);
    if (expect?.signal)
      return signal === signals[expect.signal]
        ? undefined
        : `the command ${describeStatus(status)}, expected ${expect.signal}`;
    // An `exit` range with no maximum must not accept the status of a child that was killed.
    const named = exit !== undefined && (expect?.exit?.equals === BigInt(exit) || expect?.exit?.max !== undefined);
    const died = fatalSignal(status) !== undefined && !named;
    return died || (exit !== 0 && !expect?.exit) ? describeEnd(status) : undefined;
  }

  return {
    summary: `run ${firstLine(line)}`,
    uses: { matchers: [expect.exit, expect.stdout, expect.stderr], user: source.settings?.user },
    async perform(context) {
      const { session, vars, answered } = context;
      const { run, output } = guestCommand(line, context, { ...source.settings, keptOnPass: 16_384 });
      const { reply, failed } = await run();
      const { ret, errno, extra } = reply;
      if (errno !== 0) return failed;

      const stream = (index: 0 | 1) => ({ bytes: output.printed(index), size: Number(extra[index]) });
      const [stdout, stderr] = [stream(0), stream(1)];
      answered?.(reply, { stdout, stderr });
      for (const [name, { bytes, size }] of Object.entries({ stdout, stderr })) {
        if (size > bytes.length)
          session.notes.push(`the ${name} of step ${session.phase} was cut after ${bytes.length} of ${size} bytes`);
      }
      const { exit } = decodeStatus(Number(ret));
      const ending =
        failed ??
        failure(wrongEnd(Number(ret))) ??
        (await firstMismatch({ exit: [expect.exit, BigInt(exit ?? 0)] }, vars));
      if (ending) return followedBy(ending, output.tails());
      const wrong = await firstMismatch({ stdout: [expect.stdout, stdout] }, vars);
      if (wrong) return followedBy(wrong, tail('stderr', stderr.bytes));
      return firstMismatch({ stderr: [expect.stderr, stderr] }, vars);
    },
  };
};
