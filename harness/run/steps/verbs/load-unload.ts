import { basename } from 'node:path';
import * as z from 'zod';
import { type ModuleParams, moduleParams } from '../../../spec/suite/payload.js';
import type { Verb } from '../../../spec/suite/steps.js';
import { forms } from '../../../spec/yaml/schema.js';
import { line } from '../../../spec/yaml/values.js';
import { unloadWatchingFiles } from '../../detectors/misuse.js';
import type { Action } from '../../engine/action.js';
import { kernelName } from '../../engine/guest-modules.js';
import { callAction, errno } from '../call.js';

const name = line.transform((text) => kernelName(basename(text)));

const loadSchema = forms<{ module: string; params: ModuleParams }>({
  string: name.transform((module) => ({ module, params: {} })),
  object: z.strictObject({ module: name, params: moduleParams.default({}) }),
});

/** Loads one of the suite's modules. */
export const load: Verb<Action> = (source) => {
  const [value, expect] = [source.value(loadSchema), source.expect(() => ({ errno }))];
  if (!value || !expect) return undefined;
  const { module, params } = value;
  return {
    ...callAction({
      summary: `load ${module}`,
      send: (context) => context.session.modules.load(module, params, context.worker),
      expect,
    }),
    uses: { module: { name: module, params } },
  };
};

const unloadSchema = forms({
  string: name,
  object: z.strictObject({ module: name }).transform(({ module }) => module),
});

export const unload: Verb<Action> = (source) => {
  const [module, expect] = [source.value(unloadSchema), source.expect(() => ({ errno }))];
  if (module === undefined || !expect) return undefined;
  return {
    ...callAction({
      summary: `unload ${module}`,
      send: (context) => unloadWatchingFiles(context.session, module, context.worker),
      expect,
    }),
    immediate: false,
    uses: { module: { name: module, params: {} } },
  };
};
