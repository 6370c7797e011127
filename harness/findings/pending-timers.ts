import type { LogLine } from '../base/log-line.js';
import { inModule, parseAddress } from './frames.js';
import type { Report } from './report.js';

/** The signs of a report about a timer or delayed work whose module is gone. */
const aboutTimer =
  /^ODEBUG: free active .* type: (timer_list|hrtimer|work_struct)|\b(__run_(hr)?timers?|call_timer_fn|__hrtimer_run_queues)\b/m;

/** Gives such reports the call that armed the timer, which guest/tracker/timers.c logs at the unload. */
export function withArmingCalls(reports: Report[], log: readonly LogLine[]): Report[] {
  const armed = log.flatMap(({ text }, index) => {
    const frame = parseAddress(/^kernrig_tracker: a pending timer was armed at (.*)/.exec(text)?.[1] ?? '');
    return frame ? { frame, index } : [];
  });
  return reports.map((report) => {
    const earlier = armed.filter(({ index }) => index < report.index);
    // With timers from several places, a report could be about any of them.
    const isClear = new Set(earlier.map(({ frame }) => `${frame.symbol}+${frame.offset}`)).size === 1;
    const fits = isClear && !inModule(report.frames) && aboutTimer.test(report.text);
    return fits ? { ...report, armedAt: earlier[0]?.frame } : report;
  });
}
