import * as z from 'zod';
import type { FaultSeries } from '../../spec/suite/faults.js';
import type { FindingKind } from '../../spec/suite/finding-kinds.js';
import { listOf, number, object, openEnum, sourcePlace, text, texts } from './fields.js';

/** The number of a top-level step, from 1, or the part of the test before or after the steps. */
const phase = z.union([number, openEnum<'setup' | 'teardown'>()]);
const faultPoint = object({ series: openEnum<FaultSeries>(), nth: number });

export const findingSchema = object({
  kind: openEnum<FindingKind>(),
  title: text,
  report: text,
  /** The file of the innermost frame in the code under test, relative to the module's folder or the kernel tree. */
  file: text.optional(),
  line: number.optional(),
  /** The same file relative to the working folder, if it belongs to a module. */
  path: text.optional(),
  /** The text of the source line. */
  source: text.optional(),
  /** The error of the tool that should have found the source line. */
  unplaced: text.optional(),
  stack: listOf({ function: text, module: text.optional(), ...sourcePlace }).default([]),
});

/** What two threads did in the modules, in the schedule that led to a finding. */
export const scheduleSchema = object({
  /** The value of `--order` that replays it. */
  order: text,
  threads: texts,
  /** The accesses that matter, in order. A thread pauses at a `switch`, and cannot go on at a `wait`. */
  steps: listOf({
    thread: text,
    access: openEnum<'read' | 'write' | 'call' | 'switch' | 'wait'>(),
    ...sourcePlace,
    function: text.optional(),
    source: text.optional(),
    /** The module's static variable, with the offset into it unless that is 0. */
    variable: text.optional(),
  }),
});

export const findingResultSchema = findingSchema.extend({
  step: phase,
  /** Set if the spec expects or allows the finding. Any other finding fails the test. */
  excused: openEnum<'expected' | 'allowed'>().optional(),
  /** In a fault sweep, the first allocation whose failure caused the finding. */
  fault: faultPoint.optional(),
  /** Set if the kernel reported it inside the module's call in which the allocation failed, where that call is known. */
  inFailedCall: z.boolean().optional(),
  schedule: scheduleSchema.optional(),
  /** How many times the kernel reported it. */
  count: number.default(1),
});

/** The ways in which a test fails. docs/cli.md explains each to users. */
type FailureKind =
  | 'answer' // A step's result did not match its `expect`.
  | 'bound' // A number was outside its `min` or `max`.
  | 'timeout' // Time ran out, and the test's processes could be killed.
  | 'wait' // A timeout in which one of the processes slept in a module.
  | 'hang' // Time ran out, and the kernel was stuck or had crashed.
  | 'stop' // The guest rebooted, powered off or crashed, or its agent died.
  | 'finding'
  | 'missing-finding'
  | 'taint' // The kernel has a taint flag that no report explains.
  | 'orders' // The wrong number of an `interleave`'s orders failed.
  | 'load'
  | 'unload'
  | 'unchecked' // One of kernrig's checks could not run.
  | 'build'
  | 'boot'
  | 'environment'
  | 'spec' // The spec turned out to be wrong once its kernel or modules were built.
  | 'comparison'; // The verdict of a comparison with the base.

/** A step of a spec. A part of the set-up or teardown has no file. */
const failedStep = object({ name: text, ...sourcePlace });

export const failureSchema = object({
  kind: openEnum<FailureKind>(),
  /** Absent if the failure belongs to the test as a whole. */
  phase: phase.optional(),
  /** The innermost step that failed. */
  step: failedStep.optional(),
  /** The position within the enclosing steps, outermost first: "round 3 of 5", "thread a". */
  within: texts.optional(),
  /** The steps that other threads were running when the test was halted. */
  alongside: z.array(failedStep).optional(),
  /** The order of the test's `interleave`. */
  variant: text.optional(),
  /** In a fault sweep, the allocation that was made to fail. */
  fault: faultPoint.optional(),
  /** The name of the errno that a call failed with. */
  errno: text.optional(),
  /** The module that did not load or unload. */
  module: text.optional(),
  /** An index into the test's `findings`. */
  finding: z.int().min(0).optional(),
  /** The place of the compiler's first error. */
  source: object({ file: text, line: number }).optional(),
  /** The reason, on one line. */
  text,
  /** Further lines, such as the end of a command's output. */
  detail: texts.optional(),
});
