import * as z from 'zod';
import { descriptor, syscall } from '../../../agent/syscall.js';
import { choice, int64, line } from '../../../spec/yaml/values.js';
import { descriptorVerb } from '../call.js';

const whences = ['set', 'cur', 'end', 'data', 'hole'] as const;
const schema = z.strictObject({ fd: line, offset: int64, whence: choice(whences, 'SEEK_').default('set') });

export const lseek = descriptorVerb(schema, ({ fd, offset, whence }, slot) => ({
  summary: `lseek ${fd} to ${offset}${whence === 'set' ? '' : ` from ${whence}`}`,
  request: () => syscall({ x86_64: 8, arm64: 62 }, [descriptor(slot), offset, whences.indexOf(whence)]),
}));
