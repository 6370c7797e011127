import { formatSeries, type Metric, type Sample, seriesKey } from '../../../results/metric.js';
import type { Clock } from '../../../spec/suite/clock.js';
import { inInstructions } from '../../../stats/units.js';

export const estimators = ['median', 'two-sigma'] as const;

/** A `measure` step, as the owner of its series. */
export interface Taker {
  estimator: (typeof estimators)[number];
  effect?: number;
}

/** The samples of one metric with one set of parameters. */
export interface Series extends Omit<Sample, 'value'> {
  taker: Taker;
  rounds: number[][];
}

const mostSamples = 1_000_000;
const mostSeries = 10_000;

/** A test's samples. They outlive its machine, so those taken before a crash or a timeout are kept. */
export class Measurements {
  readonly #series = new Map<string, Series>();
  readonly #rounds = new Map<Taker, number>();
  #count = 0;

  constructor(
    readonly clock: Clock,
    readonly rehearsal: boolean,
  ) {}

  get series(): Series[] {
    return [...this.#series.values()];
  }

  /** Starts a step's next round. A step that is run again, as in a `repeat`, goes on counting. */
  nextRound(taker: Taker): number {
    const round = this.#rounds.get(taker) ?? 0;
    this.#rounds.set(taker, round + 1);
    return round;
  }

  /** Adds a sample to a round, or says why it does not belong. */
  add(taker: Taker, round: number, { value, ...kind }: Sample): string | undefined {
    const key = seriesKey(kind);
    const series = this.#series.get(key) ?? { ...kind, taker, rounds: [] };
    if (series.taker !== taker)
      return `another step measures ${formatSeries(kind)} too; tell them apart by a parameter, as with "sweep: { case: second }"`;
    if (series.unit !== kind.unit) return `${formatSeries(kind)} came in "${series.unit}", and now in "${kind.unit}"`;
    if (series.better !== kind.better) return `${formatSeries(kind)} came with both values of "better"`;
    if (this.#count >= mostSamples) return 'the test has more samples than the limit of 1,000,000';
    if (!this.#series.has(key) && this.#series.size >= mostSeries)
      return 'the test has more series than the limit of 10,000; does a parameter change with every sample?';
    this.#series.set(key, series);
    this.#count++;
    while (series.rounds.length <= round) series.rounds.push([]);
    series.rounds[round]?.push(value);
    return undefined;
  }

  /** What a workload's unit is on this clock. */
  unitOf({ unit }: Series): string {
    return this.clock === 'instructions' ? inInstructions(unit) : unit;
  }

  /** The test's `metrics`. */
  async metrics(): Promise<Metric[]> {
    if (this.#count === 0) return [];
    const { summarise, twoSigmaMean } = await import('../../../stats/summary.js');
    return this.series.map((series) => {
      const { metric, params, better, rounds, taker } = series;
      const samples = rounds.flat();
      return {
        metric,
        unit: this.unitOf(series),
        clock: this.clock,
        rehearsal: this.rehearsal,
        params,
        better,
        effect: taker.effect,
        ...summarise(rounds),
        twoSigma: taker.estimator === 'two-sigma' ? twoSigmaMean(samples) : undefined,
        samplesPerRound: rounds.map((round) => round.length),
        samples,
      };
    });
  }
}
