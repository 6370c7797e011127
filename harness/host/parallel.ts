import pLimit from 'p-limit';

/**
 * Works on `jobs` items at a time, and returns the answers in the items' order. After an error no further
 * work starts, and that under way is waited for, so that no machine is left behind.
 */
export async function inParallel<Item, Answer>(
  items: readonly Item[],
  { jobs, signal }: { jobs: number; signal: AbortSignal },
  work: (item: Item, index: number) => Promise<Answer>,
): Promise<Answer[]> {
  const errors: unknown[] = [];
  const answers: Answer[] = [];
  const limit = pLimit(jobs);
  const start = async (item: Item, index: number): Promise<void> => {
    if (errors.length > 0 || signal.aborted) return;
    try {
      answers[index] = await work(item, index);
    } catch (error) {
      errors.push(error);
    }
  };
  await Promise.all(items.map((item, index) => limit(start, item, index)));
  signal.throwIfAborted();
  if (errors.length > 0) throw errors[0];
  return answers;
}
