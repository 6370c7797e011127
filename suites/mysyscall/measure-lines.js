import { isDeepStrictEqual } from 'node:util';

/** Works out the lines of `mysyscall --measure` from the line of `--raw` before them. */
export default function measureLines(text) {
  const [{ samples }, ...lines] = text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  if (samples.length === 0) return 'there are no samples';

  const overheads = samples.map(([, overhead]) => overhead).sort((a, b) => a - b);
  const probe = overheads[overheads.length >> 1];
  const wanted = [
    { metric: 'probe', unit: 'ticks', value: probe },
    ...samples.map(([ticks]) => ({ metric: 'finish_task_switch', unit: 'ticks', value: ticks - probe })),
  ];

  if (lines.length !== wanted.length) return `${lines.length} lines, not ${wanted.length}`;
  const wrong = wanted.findIndex((line, index) => !isDeepStrictEqual(line, lines[index]));
  return wrong < 0 || `wanted ${JSON.stringify(wanted[wrong])}, found ${JSON.stringify(lines[wrong])}`;
}
