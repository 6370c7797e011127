/** One line of the benchmark's table. */
export interface Measurement {
  work: string;
  ours: string;
  baseline: string;
  result: string;
  /** Absent for a figure that is only recorded. */
  target?: string;
  met?: boolean;
}

/** The median times in seconds that kernrig and the baseline `against` took for the same work. */
interface Pair {
  work: string;
  ours: number;
  against: string;
  theirs: number;
}

const figure = (value: number): string => value.toFixed(value < 10 ? 2 : value < 100 ? 1 : 0);

function row({ work, ours, against, theirs }: Pair, result: string, target: string, met: boolean): Measurement {
  return { work, ours: `${figure(ours)} s`, baseline: `${against}: ${figure(theirs)} s`, result, target, met };
}

export function atMost(most: number, { work, ours }: Pick<Pair, 'work' | 'ours'>): Measurement {
  return { work, ours: `${figure(ours)} s`, baseline: '', result: '', target: `${most} s`, met: ours <= most };
}

export function fasterBy(least: number, pair: Pair): Measurement {
  const ratio = pair.theirs / pair.ours;
  return row(pair, `${figure(ratio)}× faster`, `${least}×`, ratio >= least);
}

export function timesAtMost(most: number, pair: Pair): Measurement {
  const ratio = pair.ours / pair.theirs;
  return row(pair, `${figure(ratio)}× the time`, `${most}×`, ratio <= most);
}

export function longerByAtMost(most: number, pair: Pair): Measurement {
  const more = pair.ours - pair.theirs;
  return row(pair, `${figure(Math.abs(more))} s ${more < 0 ? 'less' : 'more'}`, `${most} s more`, more <= most);
}

export function percentAtMost(most: number, pair: Pair): Measurement {
  const more = (pair.ours / pair.theirs - 1) * 100;
  return row(pair, `${Math.abs(more).toFixed(1)}% ${more < 0 ? 'less' : 'more'}`, `${most}% more`, more <= most);
}
