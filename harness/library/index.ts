import type * as api from './kernrig.js';

// Each half is imported when it is first called, as the commands are.

export const build: typeof api.build = async (options = {}) => (await import('./rig.js')).build(options);

export const runSuites: typeof api.runSuites = async (t, paths, options = {}) =>
  (await import('./subtests.js')).runSuites(t, [paths].flat(), options);
