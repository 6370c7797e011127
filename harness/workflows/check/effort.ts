/** How far `check` searches. Each number is a count and not a time, so that a seed repeats a search on any host. */
export interface Effort {
  /** Generated programs. A slow one counts as several. */
  runs: number;
  /** Schedules that run back to back, and schedules that each get a new load of the module. */
  schedules: number;
  reloads: number;
  /** The schedules of each race with an unload, an unbind or a callback, which are whole trials. */
  trials: number;
}

export const efforts = {
  quick: { runs: 1000, schedules: 200, reloads: 10, trials: 6 },
  normal: { runs: 8000, schedules: 1200, reloads: 40, trials: 16 },
  deep: { runs: 100_000, schedules: 20_000, reloads: 600, trials: 200 },
} satisfies Record<string, Effort>;
