const spellings: [RegExp, number][] = [
  [/^(ns|nsecs?|nanoseconds?)$/, 1],
  [/^([uµμ]s|[uµμ]secs?|microseconds?)$/, 1e3],
  [/^(ms|msecs?|milliseconds?)$/, 1e6],
  [/^(s|secs?|seconds?)$/, 1e9],
];

const multiples: Record<number, string> = { 1: '', 1e3: 'thousand ', 1e6: 'million ', 1e9: 'billion ' };

/** How many nanoseconds a unit is, if it is one of time. */
export function nanosecondsIn(unit: string): number | undefined {
  return spellings.find(([spelling]) => spelling.test(unit))?.[1];
}

/** Whether a unit is the step of a processor's counter, which has no fixed length. */
export function isTicks(unit: string): boolean {
  return /^(ticks?|cycles?)$/.test(unit);
}

/** A unit's name where a nanosecond and a tick are each one instruction: `us/op` is `thousand instructions/op`. */
export function inInstructions(unit: string): string {
  const rename = (part: string): string => {
    const length = isTicks(part) ? 1 : nanosecondsIn(part);
    return length === undefined ? part : `${multiples[length]}instructions`;
  };
  return unit.replace(/[^/\s]+/g, rename);
}
