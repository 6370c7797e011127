import { digitsDiffer } from './difference.js';
import { judgeLines, numbers, planned } from './plan.js';

const patterns = ['zero', 'one', 'ones', 'top-bit', 'one-limb', 'runs', 'random', 'power-of-ten', 'nines'];

function judge({ pattern, length, named }, [printed, hex = '', text = '']) {
  const what = `${pattern} of ${length} limbs`;
  if (printed !== pattern || hex.length !== 16 * length) return `the client did not convert ${what}`;
  const difference = digitsDiffer(text, BigInt(`0x${hex}`));
  return difference && `${what} has the wrong digits with ${named}: ${difference}`;
}

/** Judges `fib decimal $plan`. */
export default function digits(output, { vars }) {
  const cases = planned(vars.plan).flatMap(({ word, named }) =>
    numbers(word).flatMap((length) => patterns.map((pattern) => ({ pattern, length, named }))),
  );
  return judgeLines(output, cases, judge);
}
