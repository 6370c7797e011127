import { culprit, parseFrames, unloadedCode } from './frames.js';
import type { RawFrame, Report } from './report.js';

/** Identifies an allocation by its frames down to the first module frame. The callers beyond that do not matter. */
function allocationSite(frames: RawFrame[]): string {
  const own = frames.findIndex((frame) => frame.module !== undefined || frame.symbol === undefined);
  const site = own < 0 ? frames : frames.slice(0, own + 1);
  return site.map(({ symbol, offset, address }) => `${symbol ?? address}+${offset}`).join();
}

/** Parses /sys/kernel/debug/kmemleak into one report for each place that allocated leaked objects. */
export function parseKmemleak(text: string): Report[] {
  const sites = new Map<string, { first: string; frames: RawFrame[]; objects: number; bytes: number }>();
  for (const entry of text.split(/^(?=unreferenced object)/m)) {
    const size = /^unreferenced object.* \(size (\d+)\):/.exec(entry)?.[1];
    if (size === undefined) continue;
    const frames = parseFrames(entry.slice(Math.max(entry.search(/^ {2}backtrace/m), 0)).split('\n'));
    const key = allocationSite(frames);
    const site = sites.get(key) ?? { first: entry.trimEnd(), frames, objects: 0, bytes: 0 };
    sites.set(key, { ...site, objects: site.objects + 1, bytes: site.bytes + Number(size) });
  }
  return [...sites.values()].map(({ first, frames, objects, bytes }) => {
    const unloaded = frames.some((frame) => frame.symbol === undefined);
    const where = unloaded ? unloadedCode : culprit(frames);
    return {
      kind: 'leak',
      title: where ? `memory leak in ${where}` : 'memory leak',
      text: objects === 1 ? first : `${first}\n${objects} objects from this place, ${bytes} bytes in all`,
      index: 0,
      frames,
      fatal: false,
    };
  });
}
