import { decodeStatus, describeStatus, errnoName, signalName, signals } from '../../agent/errno.js';
import type { Verb } from '../../spec/steps.js';
import { choice, cString } from '../../spec/values.js';
import { type Action, failure, followedBy } from '../action.js';
import { firstLine, guestCommand } from '../command.js';
import { tail } from '../excerpt.js';
import { firstMismatch } from '../match.js';

/** A command, within the kernel's limit on one argument of execve. */
export const shellLine = cString.refine(
  (line) => Buffer.byteLength(line) < 128 * 1024,
  'is longer than 128 KiB; put the script under "files"',
);

/** `run: LINE`: a line for the guest's shell. */
export const run: Verb<Action> = (source) => {
  const { text, integer } = source.matchers;
  const line = source.value(shellLine);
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
    const [{ signal, exit }, ended] = [decodeStatus(status), describeStatus(status)];
    if (expect?.signal)
      return signal === signals[expect.signal] ? undefined : `the command ${ended}, expected ${expect.signal}`;
    // The shell reports a child's death by signal as 128 and its number: no range of statuses is meant to take that.
    const crashed =
      exit !== undefined &&
      exit > 128 &&
      exit <= 128 + 31 &&
      expect?.exit?.equals !== BigInt(exit) &&
      expect?.exit?.max === undefined;
    if (crashed) return `the command ${ended}, the shell's word for a death by ${signalName(exit - 128)}`;
    return signal !== undefined || (exit !== 0 && !expect?.exit) ? `the command ${ended}` : undefined;
  }

  return {
    summary: `run ${firstLine(line)}`,
    uses: { matchers: [expect.exit, expect.stdout, expect.stderr] },
    async perform(context) {
      const { session, vars, answered } = context;
      const { run, printed, tails } = guestCommand(line, context);
      const reply = await run();
      const { ret, errno, extra } = reply;
      if (errno !== 0) return failure(`the shell could not be started: ${errnoName(errno)}`);

      const output = (index: 0 | 1) => ({ bytes: printed(index), size: Number(extra[index]) });
      const [stdout, stderr] = [output(0), output(1)];
      answered?.(reply, { stdout, stderr });
      for (const [name, { bytes, size }] of Object.entries({ stdout, stderr })) {
        const logged = bytes.subarray(0, 16_384);
        if (size > 0)
          session.record(`${name}:\n${logged}${size > logged.length ? `\n[cut: ${size} bytes in all]` : ''}`);
        if (size > bytes.length)
          session.notes.push(`the ${name} of step ${session.phase} was cut after ${bytes.length} of ${size} bytes`);
      }
      const { exit } = decodeStatus(Number(ret));
      const ending =
        failure(wrongEnd(Number(ret))) ?? (await firstMismatch({ exit: [expect.exit, BigInt(exit ?? 0)] }, vars));
      if (ending) return followedBy(ending, tails());
      const wrong = await firstMismatch({ stdout: [expect.stdout, stdout] }, vars);
      if (wrong) return followedBy(wrong, tail('stderr', stderr.bytes));
      return firstMismatch({ stderr: [expect.stderr, stderr] }, vars);
    },
  };
};
