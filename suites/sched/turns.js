/** Holds the number of turns that the rival of `contend` got against `with.turns`. */
export default function turns(text, { with: expected }) {
  const { turns, ticks, seconds } = JSON.parse(text);
  // The kernel reserves 50 ms of each second for normal tasks, and a run can start in any second.
  const reserve = Math.ceil(seconds) + 1;
  const [least, most] = {
    none: [0, 0],
    reserve: [0, reserve],
    some: [1, Infinity],
    many: [reserve + 1, Infinity],
  }[expected.turns];

  if (turns >= least && turns <= most) return true;
  const wanted = turns < least ? `at least ${least}` : `at most ${most}`;
  return `the rival got ${turns} turns in ${ticks} ticks (${seconds} s); wanted ${wanted}`;
}
