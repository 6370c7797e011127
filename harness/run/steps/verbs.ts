import type { Verb } from '../../spec/suite/steps.js';
import type { Action } from '../engine/action.js';
import { close, lseek, open } from './descriptors.js';
import { interleave } from './interleave.js';
import { ioctl } from './ioctl.js';
import { ktap } from './ktap/step.js';
import { log } from './log.js';
import { measure } from './measure/step.js';
import { load, unload } from './modules.js';
import { parallel } from './parallel.js';
import { poll } from './poll.js';
import { repeat } from './repeat.js';
import { run } from './run.js';
import { read, write } from './transfer.js';

/** Every verb of a spec. */
export const verbs: Record<string, Verb<Action>> = {
  run,
  open,
  read,
  write,
  lseek,
  ioctl,
  poll,
  close,
  load,
  unload,
  log,
  measure,
  ktap,
  repeat,
  parallel,
  interleave,
};
