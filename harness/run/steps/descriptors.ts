import * as z from 'zod';
import type { Verb } from '../../spec/suite/steps.js';
import { oneOrMore } from '../../spec/yaml/schema.js';
import { choice, cString, int64, line } from '../../spec/yaml/values.js';
import { openFilesOf } from '../detectors/misuse.js';
import type { Action } from '../engine/action.js';
import { callAction, declareDescriptor, errno, findDescriptor, wait } from './call.js';

/** Linux's values, on x86-64 and arm64 alike. */
const openFlags = {
  rdonly: 0,
  wronly: 0o1,
  rdwr: 0o2,
  creat: 0o100,
  excl: 0o200,
  noctty: 0o400,
  trunc: 0o1000,
  append: 0o2000,
  nonblock: 0o4000,
  sync: 0o4010000,
};
type OpenFlag = keyof typeof openFlags;
const accessModes: OpenFlag[] = ['rdonly', 'wronly', 'rdwr'];

const openSchema = z.strictObject({
  path: cString.refine((path) => path.length < 8192, 'is longer than any path'),
  flags: oneOrMore(choice(Object.keys(openFlags) as OpenFlag[], 'O_'))
    .refine(
      (flags) => accessModes.filter((mode) => flags.includes(mode)).length < 2,
      'takes one of rdonly, wronly and rdwr',
    )
    .default([]),
  as: line.optional(),
  wait,
});

/** `open: { path, flags, as, wait }`. A descriptor with no name stays open until the test ends. */
export const open: Verb<Action> = (source) => {
  const [value, slot] = [source.value(openSchema), declareDescriptor(source)];
  const expect = source.expect(() => ({ errno, ret: source.matchers.integer }));
  if (!value || slot === undefined || !expect) return undefined;
  const named: OpenFlag[] = value.flags.some((flag) => accessModes.includes(flag))
    ? value.flags
    : ['rdwr', ...value.flags];
  const flags = named.reduce((all, flag) => all | openFlags[flag], 0);
  return callAction({
    summary: `open ${value.path}`,
    send: { request: () => ({ op: 'open', ints: [slot, flags, value.wait], data: [value.path] }) },
    track({ errno, extra }, { session, thread }) {
      const [major = 0, minor = 0] = extra.map(Number);
      // A thread may be a process, whose files close when it ends.
      if (errno === 0)
        openFilesOf(session).push({ slot, path: value.path, ...(thread === undefined && { major, minor }) });
    },
    expect,
  });
};

const whences = ['set', 'cur', 'end', 'data', 'hole'] as const;
const lseekSchema = z.strictObject({ fd: line, offset: int64, whence: choice(whences, 'SEEK_').default('set') });

/** `lseek: { fd, offset, whence }`. */
export const lseek: Verb<Action> = (source) => {
  const [value, slot] = [source.value(lseekSchema), findDescriptor(source)];
  const expect = source.expect(() => ({ errno, ret: source.matchers.integer }));
  if (!value || slot === undefined || !expect) return undefined;
  const { fd, offset, whence } = value;
  const summary = `lseek ${fd} to ${offset}${whence === 'set' ? '' : ` from ${whence}`}`;
  const ints = [slot, offset, whences.indexOf(whence)];
  return callAction({ summary, send: { request: () => ({ op: 'lseek', ints }) }, expect });
};

const closeSchema = z.strictObject({ fd: line });

/** `close: { fd }`. */
export const close: Verb<Action> = (source) => {
  const [value, slot] = [source.value(closeSchema), findDescriptor(source)];
  const expect = source.expect(() => ({ errno, ret: source.matchers.integer }));
  if (!value || slot === undefined || !expect) return undefined;
  return callAction({
    summary: `close ${value.fd}`,
    send: { request: () => ({ op: 'close', ints: [slot] }) },
    track(_, { session }) {
      const files = openFilesOf(session);
      const index = files.findLastIndex((file) => file.slot === slot);
      if (index >= 0) files.splice(index, 1);
    },
    expect,
  });
};
