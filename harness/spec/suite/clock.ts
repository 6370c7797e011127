/** A guest's clock follows either real time or the number of instructions that the guest has executed. */
export const clocks = ['wall', 'instructions'] as const;
export type Clock = (typeof clocks)[number];
