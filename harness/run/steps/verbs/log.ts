import { once } from 'node:events';
import { excerpt } from '../../../base/excerpt.js';
import { timedOut, within } from '../../../host/deadline.js';
import type { Verb } from '../../../spec/suite/steps.js';
import type { Action } from '../../engine/action.js';
import { mismatch } from '../match.js';

/** After this much silence, the agent is asked to flush a kernel line that has no newline yet. */
const quietMs = 500;

/** Waits for a matching line in the kernel log. */
export const log: Verb<Action> = (source) => {
  const matcher = source.value(source.matchers.text);
  if (!matcher) return undefined;
  if (Object.keys(matcher).every((key) => key === 'not'))
    return source.problems.add(
      source.node.at,
      '"log" waits for one line, and almost any line would satisfy "not" alone; check the output of "run: dmesg"',
    );
  const { equals, contains, matches } = matcher;
  const wanted =
    equals !== undefined
      ? `equal to ${excerpt(`${equals}`)}`
      : contains
        ? `with ${excerpt(contains)}`
        : matches && `that matches /${matches.source}/`;
  return {
    summary: `wait for a kernel line ${wanted ?? 'that fits'}`,
    hostOnly: true,
    uses: { matchers: [matcher] },
    async perform({ session, signal, vars, activity }) {
      const { agent } = session;
      const { lines } = agent.log;
      if (activity) activity.progress = () => lines.slice(-3).map(({ text }) => `seen: ${excerpt(text)}`);
      for (let next = session.logCursor; !signal.aborted; ) {
        const line = lines[next];
        if (!line) {
          const waiting = new AbortController();
          const quiet = (await within(quietMs, once(agent.log, 'line', waiting))) === timedOut;
          waiting.abort();
          if (quiet && !signal.aborted) await agent.sync();
        } else if ((await mismatch(matcher, { bytes: Buffer.from(line.text) }, vars)) === undefined) {
          session.logCursor = Math.max(session.logCursor, next + 1);
          return undefined;
        } else next++;
      }
      return { message: 'no such line came' };
    },
  };
};
