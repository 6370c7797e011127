import * as z from 'zod';
import { mountCall, mountFlags, unmountCall } from '../../../agent/syscall.js';
import { boolean, cString } from '../../../spec/yaml/values.js';
import { callVerb } from '../call.js';

const schema = z.strictObject({
  type: cString,
  path: cString,
  source: cString.default('none'),
  options: z.string().default(''),
  readonly: boolean.default(false),
  remount: boolean.default(false),
});

/** The teardown unmounts what is still mounted. */
export const mount = callVerb(schema, ({ type, path, source, options, readonly, remount }) => {
  const flags = (readonly ? mountFlags.readOnly : 0) | (remount ? mountFlags.remount : 0);
  return {
    summary: `${remount ? 'remount' : 'mount'} ${type} from ${source} on ${path}`,
    request: () => mountCall(source, path, type, flags, options),
    track({ errno }, { session }) {
      if (errno === 0 && !remount) session.mounts.push(path);
    },
  };
});

export const umount = callVerb(z.strictObject({ path: cString }), ({ path }) => ({
  summary: `umount ${path}`,
  request: () => unmountCall(path),
  track({ errno }, { session: { mounts } }) {
    if (errno === 0 && mounts.includes(path)) mounts.splice(mounts.lastIndexOf(path), 1);
  },
}));
