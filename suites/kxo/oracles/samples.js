// Judges the output of xo-latency: `count` lines that `measure` can read, for this `protocol` and `delay_us`.
// It sets no upper bound. The lower one is nine tenths of the injected delay, as udelay() may end a little early.
import { isDeepStrictEqual } from 'node:util';
import { Foul, oracle } from './foul.js';

function parse(line) {
  try {
    return JSON.parse(line);
  } catch {
    throw new Foul(`not JSON: ${JSON.stringify(line)}`);
  }
}

export default oracle(['count', 'protocol', 'delay_us'], ({ text, options }) => {
  const delay = Number(options.delay_us);
  const labels = { metric: 'latency', unit: 'ns', params: { protocol: options.protocol, delay_us: delay } };
  const lines = text.trimEnd().split('\n');
  if (lines.length !== Number(options.count))
    throw new Foul(`expected ${options.count} samples, found ${lines.length}`);
  for (const [index, line] of lines.entries()) {
    const { value, ...rest } = parse(line);
    if (!Number.isSafeInteger(value) || !isDeepStrictEqual(rest, labels)) {
      throw new Foul(`sample ${index + 1} should be an integer value with ${JSON.stringify(labels)}, but is ${line}`);
    }
    if (value < delay * 900) throw new Foul(`sample ${index + 1} is ${value} ns, less than the ${delay} µs injected`);
  }
});
