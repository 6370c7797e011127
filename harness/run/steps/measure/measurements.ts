import { formatSeries, type Metric, type MetricSample, seriesKey } from '../../../results/metric.js';
import type { Clock } from '../../../spec/suite/clock.js';
import { inInstructions } from '../../../stats/units.js';

export const estimators = ['median', 'two-sigma'] as const;

/** The `measure` step that a series belongs to. */
interface SeriesOwner {
  estimator: (typeof estimators)[number];
  effect?: number;
}

/** The samples of one metric with one set of parameters. */
export interface SampleSeries extends Omit<MetricSample, 'value'> {
  owner: SeriesOwner;
  rounds: number[][];
}

const maxSamples = 1_000_000;
const maxSeries = 10_000;

/** A test's samples. They outlive its machine, so samples taken before a crash or a timeout are kept. */
export class Measurements {
  readonly #series = new Map<string, SampleSeries>();
  readonly #rounds = new Map<SeriesOwner, number>();
  #count = 0;

  constructor(
    readonly clock: Clock,
    readonly rehearsal: boolean,
  ) {}

  get series(): SampleSeries[] {
    return [...this.#series.values()];
  }

  /** Returns the number of a step's next round. The count continues if the step runs again, as in a `repeat`. */
  nextRound(owner: SeriesOwner): number {
    const round = this.#rounds.get(owner) ?? 0;
    this.#rounds.set(owner, round + 1);
    return round;
  }

  /** Adds a sample to a round, or returns the reason to reject it. */
  add(owner: SeriesOwner, round: number, { value, ...kind }: MetricSample): string | undefined {
    const key = seriesKey(kind);
    const series = this.#series.get(key) ?? { ...kind, owner, rounds: [] };
    if (series.owner !== owner)
      return `another step measures ${formatSeries(kind)} too; tell them apart by a parameter, as with "sweep: { case: second }"`;
    if (series.unit !== kind.unit) return `${formatSeries(kind)} came in "${series.unit}", and now in "${kind.unit}"`;
    if (series.better !== kind.better) return `${formatSeries(kind)} came with both values of "better"`;
    if (this.#count >= maxSamples) return 'the test has more samples than the limit of 1,000,000';
    if (!this.#series.has(key) && this.#series.size >= maxSeries)
      return 'the test has more series than the limit of 10,000; does a parameter change with every sample?';
    this.#series.set(key, series);
    this.#count++;
    while (series.rounds.length <= round) series.rounds.push([]);
    series.rounds[round]?.push(value);
    return undefined;
  }

  /** Returns the unit of a series on this test's clock. */
  unitOf({ unit }: SampleSeries): string {
    return this.clock === 'instructions' ? inInstructions(unit) : unit;
  }

  /** Returns the test's `metrics` for results.json. */
  async metrics(): Promise<Metric[]> {
    if (this.#count === 0) return [];
    const { summarise, twoSigmaMean } = await import('../../../stats/summary.js');
    return this.series.map((series) => {
      const { metric, params, better, rounds, owner } = series;
      const samples = rounds.flat();
      return {
        metric,
        unit: this.unitOf(series),
        clock: this.clock,
        rehearsal: this.rehearsal,
        params,
        better,
        effect: owner.effect,
        ...summarise(rounds),
        twoSigma: owner.estimator === 'two-sigma' ? twoSigmaMean(samples) : undefined,
        samplesPerRound: rounds.map((round) => round.length),
        samples,
      };
    });
  }
}
