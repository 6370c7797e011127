/** What a guest's time is: real time, or a count of its own instructions. */
export const clocks = ['wall', 'instructions'] as const;
export type Clock = (typeof clocks)[number];
