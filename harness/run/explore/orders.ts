import { createHash } from 'node:crypto';

/** An order lists, for each turn, the index of the thread that takes its next step. */
export type Order = number[];

/** How many orders threads with these numbers of steps have: the multinomial coefficient. */
export function countOrders(lengths: readonly number[]): bigint {
  let [count, placed] = [1n, 0n];
  for (const length of lengths) for (let step = 1n; step <= length; step++) count = (count * ++placed) / step;
  return count;
}

/** The order of a given rank, from 0, in lexicographic order. */
function nthOrder(lengths: readonly number[], rank: bigint): Order {
  const left = [...lengths];
  const order: Order = [];
  let [count, rest] = [countOrders(lengths), rank];
  for (let turns = left.reduce((sum, length) => sum + length, 0); turns > 0; turns--) {
    for (const [thread, steps] of left.entries()) {
      const starting = (count * BigInt(steps)) / BigInt(turns);
      if (rest < starting) {
        order.push(thread);
        left[thread] = steps - 1;
        count = starting;
        break;
      }
      rest -= starting;
    }
  }
  return order;
}

/** Every order, or if there are more than `most`, a uniform sample that the seed picks. */
export function chooseOrders(lengths: readonly number[], most: number, seed: number): Order[] {
  const count = countOrders(lengths);
  if (count <= most) return Array.from({ length: Number(count) }, (_, rank) => nthOrder(lengths, BigInt(rank)));
  const ranks = new Set<bigint>();
  const outputLength = count.toString(16).length + 8;
  for (let draw = 0; ranks.size < most; draw++) {
    ranks.add(BigInt(`0x${createHash('shake128', { outputLength }).update(`${seed}:${draw}`).digest('hex')}`) % count);
  }
  return [...ranks].sort((a, b) => (a < b ? -1 : 1)).map((rank) => nthOrder(lengths, rank));
}
