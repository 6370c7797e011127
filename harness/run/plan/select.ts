import { relative } from 'node:path';
import { digest } from '../../base/digest.js';
import { UsageError } from '../../base/errors.js';
import type { Results } from '../../results/results.js';
import type { Suite } from '../../spec/suite/suite.js';
import type { Action } from '../engine/action.js';
import type { SelectedTest } from './job.js';

export interface Selection {
  grep?: string;
  shard?: { index: number; count: number };
}

/** A shard's part of a list, and a digest of the whole list, by which `report` recognises the other shards. */
export function deal<T>(
  all: T[],
  nameOf: (item: T) => string,
  shard: Selection['shard'],
): { share: T[]; shard: Results['shard'] } {
  if (!shard) return { share: all, shard };
  return {
    share: all.filter((_, index) => index % shard.count === shard.index - 1),
    shard: { ...shard, digest: digest(all.map(nameOf)) },
  };
}

/** The tests to run, in the specs' order. An id is the suite's path from `root` and the test's name. */
export function selectTests(
  suites: Suite<Action>[],
  root: string,
  { grep, shard }: Selection,
): { tests: SelectedTest[]; shard: Results['shard'] } {
  const all = suites.flatMap((suite) =>
    suite.tests.map((test) => ({ id: `${relative(root, suite.file)}#${test.name}`, suite, test })),
  );
  const matching =
    grep === undefined ? all : all.filter(({ suite, test }) => `${suite.name} › ${test.name}`.includes(grep));
  if (matching.length === 0)
    throw new UsageError(grep === undefined ? 'there is no test to run' : `no test's name contains "${grep}"`);
  const dealt = deal(matching, ({ id }) => id, shard);
  return { tests: dealt.share, shard: dealt.shard };
}
