import { digitsDiffer, limbsDiffer } from './difference.js';
import { fibonacci } from './fibonacci.js';
import { judgeLines, numbers, planned } from './plan.js';

function differs(text, k, mode) {
  if (mode === 'decimal') return digitsDiffer(text, fibonacci(k));
  if (mode !== 'limbs') return digitsDiffer(text, fibonacci(Math.min(k, 92)));
  const value = fibonacci(k);
  return limbsDiffer(text.replace(/^0x/, ''), value, Math.ceil(value.toString(16).length / 16));
}

/** Judges `fib print $plan`. */
export default function values(output, { vars }) {
  const cases = planned(vars.plan).flatMap((argument) => numbers(argument.word).map((k) => ({ k, ...argument })));
  return judgeLines(output, cases, ({ k, settings, named }, [printedK, text = '']) => {
    if (printedK !== String(k)) return `the client was to read F(${k}), but read F(${printedK})`;
    const difference = differs(text, k, settings.mode);
    return difference && `F(${k}) is wrong with ${named}: ${difference}`;
  });
}
