import type * as api from './kernrig.js';

// Each function's code is imported on its first call, so that importing the package is quick.

export const build: typeof api.build = async (options = {}) => (await import('./rig.js')).build(options);

export const runSuites: typeof api.runSuites = async (t, paths, options = {}) =>
  (await import('./subtests.js')).runSuites(t, [paths].flat(), options);
