import * as z from 'zod';
import { openCall, syscallDetails } from '../../../agent/syscall.js';
import type { Verb } from '../../../spec/suite/steps.js';
import { oneOrMore } from '../../../spec/yaml/schema.js';
import { choice, cString, line } from '../../../spec/yaml/values.js';
import type { Action } from '../../engine/action.js';
import { callAction, declareDescriptor, errno, wait } from '../call.js';

/** These values are the same on x86-64 and arm64. */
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

const schema = z.strictObject({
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

/** A descriptor opened without `as` stays open until the test ends. */
export const open: Verb<Action> = (source) => {
  const [value, slot] = [source.value(schema), declareDescriptor(source)];
  const expect = source.expect(() => ({ errno, ret: source.matchers.integer }));
  if (!value || slot === undefined || !expect) return undefined;
  const named: OpenFlag[] = value.flags.some((flag) => accessModes.includes(flag))
    ? value.flags
    : ['rdwr', ...value.flags];
  const flags = named.reduce((all, flag) => all | openFlags[flag], 0);
  return callAction({
    summary: `open ${value.path}`,
    request: () => openCall(slot, value.path, flags, value.wait),
    track({ errno, extra }, { session, thread }) {
      const { major, minor } = syscallDetails(extra);
      // A thread may be a process, whose files close when it exits, so its devices are not recorded as open.
      if (errno === 0)
        session.openFiles.push({ slot, path: value.path, ...(thread === undefined && { major, minor }) });
    },
    expect,
  });
};
