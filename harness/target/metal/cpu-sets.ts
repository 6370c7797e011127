/** Reads a list as the kernel prints it: `0-3,8`. */
export function parseCpuList(text = ''): number[] {
  return [...text.matchAll(/(\d+)(?:-(\d+))?/g)].flatMap(([, first, last = first]) =>
    Array.from({ length: Number(last) - Number(first) + 1 }, (_, index) => Number(first) + index),
  );
}

export function maskOf(cpus: readonly number[]): bigint {
  return cpus.reduce((mask, cpu) => mask | (1n << BigInt(cpu)), 0n);
}

/** Reads a mask as the kernel prints it: `ff,ffffffff`. */
export function parseMask(text: string): bigint {
  return BigInt(`0x0${text.replaceAll(',', '')}`);
}

/** The kernel takes a mask only in groups of 32 bits. */
export function formatMask(mask: bigint): string {
  return mask.toString(16).replace(/\B(?=(?:.{8})+$)/g, ',');
}
