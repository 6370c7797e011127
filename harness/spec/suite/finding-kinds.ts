/** Every kind of finding. A report that fits several kinds gets the most specific one. */
export const findingKinds = [
  'panic',
  'oops',
  'bug',
  'warning',
  'kasan',
  'ubsan',
  'kcsan',
  'lockdep',
  'atomic-sleep',
  'debug-objects',
  'stall',
  'hang',
  'leak',
  'leftover',
  'overrun',
  'bad-mapping',
  'infoleak',
  'endless-write',
  'unload-while-open',
  'oom',
  'program-crash',
] as const;

export type FindingKind = (typeof findingKinds)[number];
