/** The result of a wait that timed out. */
export const timedOut = Symbol('late');

export async function within<T>(ms: number, work: Promise<T>): Promise<T | typeof timedOut> {
  let timer: NodeJS.Timeout | undefined;
  const expired = new Promise<typeof timedOut>((resolve) => {
    // If this process stalls, timers fire before pending I/O. setImmediate lets a reply that has arrived win.
    timer = setTimeout(() => setImmediate(resolve, timedOut), ms);
  });
  try {
    return await Promise.race([work, expired]);
  } finally {
    clearTimeout(timer);
  }
}
