/** What `within` gives when the time ran out first. */
export const late = Symbol('late');

/** Waits for a promise, but no longer than `ms`. */
export async function within<T>(ms: number, work: Promise<T>): Promise<T | typeof late> {
  let timer: NodeJS.Timeout | undefined;
  const expired = new Promise<typeof late>((resolve) => {
    // After a stall of this process, timers run before I/O: look at the answers that came meanwhile first.
    timer = setTimeout(() => setImmediate(resolve, late), ms);
  });
  try {
    return await Promise.race([work, expired]);
  } finally {
    clearTimeout(timer);
  }
}
