import * as z from 'zod';
import { closeCall } from '../../../agent/syscall.js';
import { line } from '../../../spec/yaml/values.js';
import { descriptorVerb } from '../call.js';

export const close = descriptorVerb(z.strictObject({ fd: line }), ({ fd }, slot) => ({
  summary: `close ${fd}`,
  request: () => closeCall(slot),
  track(_, { session }) {
    const files = session.openFiles;
    const index = files.findLastIndex((file) => file.slot === slot);
    if (index >= 0) files.splice(index, 1);
  },
}));
