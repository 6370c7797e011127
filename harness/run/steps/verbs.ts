import type { Verb } from '../../spec/suite/steps.js';
import type { Action } from '../engine/action.js';
import { close } from './verbs/close.js';
import { interleave } from './verbs/interleave.js';
import { ioctl } from './verbs/ioctl.js';
import { ktap } from './verbs/ktap.js';
import { load, unload } from './verbs/load-unload.js';
import { log } from './verbs/log.js';
import { lseek } from './verbs/lseek.js';
import { fork, mmap, munmap, touch } from './verbs/mapping.js';
import { measure } from './verbs/measure.js';
import { mount, umount } from './verbs/mount.js';
import { connect, netlink } from './verbs/network.js';
import { open } from './verbs/open.js';
import { parallel } from './verbs/parallel.js';
import { poll } from './verbs/poll.js';
import { read, write } from './verbs/read-write.js';
import { repeat } from './verbs/repeat.js';
import { run } from './verbs/run.js';

/** Every verb that a step can have. Each is defined in verbs/. */
export const verbs: Record<string, Verb<Action>> = {
  run,
  open,
  read,
  write,
  lseek,
  ioctl,
  poll,
  close,
  mmap,
  touch,
  munmap,
  fork,
  mount,
  umount,
  connect,
  netlink,
  load,
  unload,
  log,
  measure,
  ktap,
  repeat,
  parallel,
  interleave,
};
