const spellings: [RegExp, number][] = [
  [/^(ns|nsecs?|nanoseconds?)$/, 1],
  [/^([uµμ]s|[uµμ]secs?|microseconds?)$/, 1e3],
  [/^(ms|msecs?|milliseconds?)$/, 1e6],
  [/^(s|secs?|seconds?)$/, 1e9],
];

const multiples: Record<number, string> = { 1: '', 1e3: 'thousand ', 1e6: 'million ', 1e9: 'billion ' };

/** The length of a unit of time in nanoseconds. Undefined for other units. */
export function nanosecondsIn(unit: string): number | undefined {
  return spellings.find(([spelling]) => spelling.test(unit))?.[1];
}

/** Whether a unit counts processor ticks, which have no fixed length. */
export function isTicks(unit: string): boolean {
  return /^(ticks?|cycles?)$/.test(unit);
}

/** Other words for a length of time, and for a rate that has the time built in. */
const timeWord =
  /^(ps|psecs?|picoseconds?|mins?|minutes?|h|hrs?|hours?|jiff(y|ies)|tsc|clocks?|[kmg]?cycles?|cyc|cp[ib]|ipc|[kmgt]?hz|[kmgt]?i?b(its?|ytes?)?ps|[kmgt]?([fpqrt]|io|flo)ps|(bogo)?mips|rpm)$/;

/** Words in the name of a unitless metric that show it to be a time or a rate. */
const timeName = /^(\w*time|latency|duration|elapsed|delay|jitter|throughput|bandwidth|speed|speedup)$/;

const wordsOf = (text: string): string[] =>
  text
    .replace(/([a-z])([A-Z][a-z])/g, '$1 $2')
    .toLowerCase()
    .match(/\p{L}+/gu) ?? [];

const isTime = (word: string): boolean => nanosecondsIn(word) !== undefined || isTicks(word) || timeWord.test(word);

/**
 * Whether a figure depends on the machine's speed: a time, a count of cycles, or a rate such as `ops/s`. An unknown
 * unit does not, so that its bounds are still checked. Without a unit, the metric's name decides.
 */
export function dependsOnSpeed({ metric, unit }: { metric: string; unit: string }): boolean {
  if (unit === '')
    return wordsOf(metric).some((word) => (isTime(word) && !/^(min|h|s)$/.test(word)) || timeName.test(word));
  return wordsOf(unit).some(isTime);
}

/** Renames a unit for the clock on which a nanosecond or tick is one instruction: `us` is `thousand instructions`. */
export function inInstructions(unit: string): string {
  const rename = (part: string): string => {
    const length = isTicks(part) ? 1 : nanosecondsIn(part);
    return length === undefined ? part : `${multiples[length]}instructions`;
  };
  return unit.replace(/[^/\s]+/g, rename);
}
