import type { CoverageSummary } from '../../results/results.js';
import { folded, type Html, html } from './markup.js';

/** Each file with its lines numbered. A sign repeats the colour of the lines that ran and of those that did not. */
export function coveredSources({ sources = [] }: CoverageSummary): Html {
  return sources.map(({ file, text, ran, missed }) => {
    const tones = new Map([
      ...ran.map((line) => [line, 'ran'] as const),
      ...missed.map((line) => [line, 'missed'] as const),
    ]);
    const lines = text
      .trimEnd()
      .split(/\r?\n/)
      .map((line, index) => {
        const tone = tones.get(index + 1);
        const numbered = `${`${index + 1}`.padStart(5)} ${tone === 'ran' ? '+' : tone ? '-' : ' '}\t${line}`;
        return tone ? html`<span class="${tone}">${numbered}</span>\n` : html`${numbered}\n`;
      });
    return folded(
      `${file}: ${ran.length} of ${ran.length + missed.length} lines ran`,
      html`<pre class="box source">${lines}</pre>`,
    );
  });
}
