import * as z from 'zod';
import { failureSchema, findingResultSchema } from './failure.js';
import { cell, flag, listOf, number, object, openEnum, status, text, texts } from './fields.js';
import { metricSchema } from './metric.js';

type NoteCode =
  | 'advice' // `check` saw something odd that may be intended.
  | 'detector-off' // A detector switched itself off before the test ended.
  | 'unchecked' // One of kernrig's checks was left out.
  | 'failed-allocation' // The source line of the allocation that a fault sweep made fail.
  | 'searched' // How many programs `check` generated and ran.
  | 'scheduled' // How many schedules an `interleave` ran.
  | 'swept'; // A fault sweep ran to its end.

const kernel = object({
  release: text,
  source: text,
  commit: text.optional(),
  profile: text.optional(),
  arch: text.optional(),
  toolchain: text,
  /** The detectors that the kernel was built without. */
  lacks: texts.optional(),
});

const target = object({
  name: text,
  accel: openEnum<'kvm' | 'tcg'>().optional(),
  virtual: flag,
  // Only a runner has the keys below.
  processor: text.optional(),
  cmdline: text.optional(),
  /** Identifies the boot, which several tests may share. */
  boot: text.optional(),
  /** The settings that reduce timing noise, as they were read back from the runner. */
  quiet: listOf({
    name: text,
    /** Whether the setting had the wanted value both before and after the test. */
    held: flag,
    /** The value, or why the setting did not hold. */
    detail: text,
  }).optional(),
});

/** The keys that say which test an entry is about. */
export const testIdentity = {
  id: text,
  suite: text,
  name: text,
  /** In a run of several cells, the test's values on the axes that vary. */
  cell: cell.optional(),
};

export const testResultSchema = object({
  ...testIdentity,
  /** In a validation, whether the test ran without the patches or with them. */
  side: z.enum(['base', 'patched']).optional(),
  /** Where the test is written. */
  file: text.default(''),
  line: number.default(0),
  /** `error` means that the environment or the spec is at fault, not the code under test. */
  status,
  /** Why the test failed or could not run. */
  failures: z.array(failureSchema).optional(),
  /** The failures as text, or why the test was skipped. It is for people; code must not parse it. */
  message: text.optional(),
  /** Remarks that are shown even if the test passed. */
  notes: texts.default([]),
  /** The notes that programs act on. Each text is also in `notes`. */
  codedNotes: listOf({ code: openEnum<NoteCode>(), text }).optional(),
  durationMs: number.default(0),
  kernel: kernel.optional(),
  target: target.optional(),
  /** The detectors that were active for the whole test. */
  detectors: texts.default([]),
  findings: z.array(findingResultSchema).default([]),
  metrics: z.array(metricSchema).default([]),
  /** The KUnit or kselftest results from `ktap` steps, parents before children. A failed case fails the test. */
  cases: listOf({
    /** The names from the outermost parent down to the case. The path is unique within the test. */
    path: texts,
    status: status.exclude(['error']),
    /** Why the case was skipped, or what it printed before it failed. */
    message: text.optional(),
  }).optional(),
  /** The plots of the metrics. These paths, `collected` and `log` are relative to the results folder. */
  plots: texts.optional(),
  /** The files that `collect` copied from the guest. */
  collected: texts.optional(),
  log: text.optional(),
  /** The command that runs the test again. */
  again: text.optional(),
});
