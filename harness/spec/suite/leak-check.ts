export const leakChecks = ['auto', 'kmemleak', 'off'] as const;
export type LeakCheck = (typeof leakChecks)[number];
