import type { Reply } from '../agent/connection.js';
import { UsageError } from '../base/errors.js';
import type { Answer, Descriptor } from './kernrig.js';

const answer = ({ ret, data }: Reply): Answer => ({ ret, data });
const hex = (bytes: string | Uint8Array): string => Buffer.from(bytes).toString('hex');

/** Opens a file under a descriptor name that is not `taken`. Each method runs the step of the same name. */
export async function openDescriptor(
  file: { path: string; flags?: string[] },
  taken: Set<string>,
  call: (step: object) => Promise<Reply>,
): Promise<Descriptor> {
  // The agent has few slots, so the name of a closed descriptor is used again.
  let number = 1;
  while (taken.has(`fd${number}`)) number++;
  const fd = `fd${number}`;
  taken.add(fd);
  await call({ open: { ...file, as: fd } }).catch((error) => {
    taken.delete(fd);
    throw error;
  });

  let closed = false;
  const use = (verb: string, value: object = {}): Promise<Reply> =>
    closed ? Promise.reject(new UsageError(`${file.path} has been closed`)) : call({ [verb]: { fd, ...value } });
  return {
    read: async (count, offset) => answer(await use('read', { count, offset })),
    write: async (data, offset) => (await use('write', { hex: hex(data), offset })).ret,
    lseek: async (offset, whence) => (await use('lseek', { offset, whence })).ret,
    ioctl: async (request, arg) =>
      answer(await use('ioctl', { request, ...(arg instanceof Uint8Array ? { hex: hex(arg) } : { arg }) })),
    poll: async (events, wait) => Number((await use('poll', { events, wait })).extra[0]),
    async close() {
      const closing = use('close');
      if (!closed) taken.delete(fd);
      closed = true;
      await closing;
    },
  };
}
