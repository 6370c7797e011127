import * as z from 'zod';
import { bothSides, cell, flag, listOf, number, object, openEnum, sourcePlace, status, text, texts } from './fields.js';

const patch = object({
  subject: text,
  /** The patch as it was applied, relative to the results folder. */
  file: text,
  /** The remarks of checkpatch.pl. Absent if it did not run. */
  checkpatch: listOf({
    level: openEnum<'error' | 'warning' | 'check'>(),
    type: text,
    message: text,
    ...sourcePlace,
  }).optional(),
  /** With `--each`, whether the series passes up to this patch. Absent after the first patch that fails. */
  status: status.extract(['pass', 'fail']).optional(),
  message: text.optional(),
});

const namedSize = bothSides.extend({ name: text });

/** How the series changes the build of one kernel. Sizes are in bytes. */
const buildChange = object({
  /** The cell without its command line, which does not affect the build. */
  cell: cell.optional(),
  profile: text.optional(),
  toolchain: text,
  text: bothSides,
  image: namedSize,
  /** The functions whose size changed, largest change first. The size is 0 on a side that lacks the function. */
  functions: z.array(namedSize),
  /** The new compiler warnings in files that the series touches. */
  warnings: listOf({ file: text, line: number.optional(), message: text }),
  /** The touched files whose changes were not compiled into this kernel, and so were not tested. */
  uncompiled: texts,
  /** For each uncompiled file, what would build it: "needs CONFIG_EXT4_FS=y". */
  remedies: z.record(text, text).optional(),
  /** False if the series changes code, but none of that code is in this kernel or in the selftests that ran. */
  reached: flag.optional(),
});

export const validationSchema = object({
  title: text,
  patches: z.array(patch),
  builds: z.array(buildChange),
  /** Remarks on how the input was read, and on what could not be compared. */
  notes: texts,
  /** The release of kernrig. */
  kernrig: text,
  /** The computer that ran the validation. */
  host: text,
});
