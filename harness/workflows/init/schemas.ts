import * as z from 'zod';
import { packageFile } from '../../base/package-files.js';
import type { Action } from '../../run/engine/action.js';
import { threadSchema } from '../../run/steps/threads.js';
import { backgroundSchema } from '../../run/steps/verbs/interleave.js';
import { verbs } from '../../run/steps/verbs.js';
import { Profiles } from '../../spec/project/profile.js';
import { projectSchema } from '../../spec/project/project.js';
import { runnerSchema } from '../../spec/project/runners.js';
import { matcherSchemas } from '../../spec/suite/matcher.js';
import { requirementsSchema } from '../../spec/suite/requirements.js';
import { rowsSchema } from '../../spec/suite/rows.js';
import { commonStepKeys, type Verb } from '../../spec/suite/steps.js';
import { suiteSchema, testSchema } from '../../spec/suite/suite.js';
import { Budget } from '../../spec/yaml/budget.js';
import { type JsonSchema, type Translation, toJsonSchema } from '../../spec/yaml/json-schema.js';
import { Problems } from '../../spec/yaml/problems.js';
import { oneOrMore } from '../../spec/yaml/schema.js';
import { line } from '../../spec/yaml/values.js';

// The JSON Schemas of suites and of kernrig.yaml are generated from their parsers, so that the two cannot disagree.

const draft = 'http://json-schema.org/draft-07/schema#';
const reference = (name: string): JsonSchema => ({ $ref: `#/definitions/${name}` });
const listOf = (items: JsonSchema): JsonSchema => ({ type: 'array', minItems: 1, items });
const kconfig = toJsonSchema(oneOrMore(line), { later: {}, variables: false });

/** Finds a verb's schemas by calling it on an empty step and recording the schemas that it validates with. */
function schemasOf(verb: Verb<Action>): { value?: z.ZodType; expect?: z.ZodType } {
  const asked: ReturnType<typeof schemasOf> = {};
  verb({
    node: { kind: 'empty', at: { file: '', line: 1, column: 1 } },
    scope: { descriptors: [], inside: [], earlier: [], cpus: 1 },
    problems: new Problems(),
    budget: new Budget(),
    matchers: matcherSchemas('.'),
    value(schema) {
      asked.value = schema;
      return undefined;
    },
    expect(shape) {
      asked.expect = z.strictObject(shape()).partial();
      return undefined;
    },
    repeats() {},
    steps: () => undefined,
  });
  return asked;
}

/** Every verb is a property, so that editors can complete it. The verb in use selects the schema of `expect`. */
function stepSchema(translation: Translation): JsonSchema {
  const thread = { anyOf: [reference('steps'), toJsonSchema(threadSchema, translation)] };
  const mapOf = (entry: JsonSchema): JsonSchema => ({ type: 'object', minProperties: 2, additionalProperties: entry });
  const byHand: Record<string, JsonSchema> = {
    parallel: mapOf(thread),
    interleave: mapOf({ anyOf: [...thread.anyOf, toJsonSchema(backgroundSchema, translation)] }),
  };
  const all = Object.entries(verbs).map(([name, verb]) => {
    const { value, expect } = schemasOf(verb);
    return {
      name,
      value: value ? toJsonSchema(value, translation) : (byHand[name] ?? {}),
      expect: expect ? toJsonSchema(expect, translation) : false,
    };
  });
  const { properties } = toJsonSchema(z.strictObject(commonStepKeys), translation);
  return {
    type: 'object',
    properties: { ...Object.fromEntries(all.map(({ name, value }) => [name, value])), ...(properties as JsonSchema) },
    additionalProperties: false,
    oneOf: all.map(({ name }) => ({ required: [name] })),
    dependencies: Object.fromEntries(all.map(({ name, expect }) => [name, { properties: { expect } }])),
  };
}

function suiteJsonSchema(): JsonSchema {
  const later = {
    kconfig,
    requires: reference('requires'),
    for: reference('rows'),
    sweep: reference('rows'),
    steps: reference('steps'),
    setup: reference('steps'),
    tests: listOf(reference('test')),
    expect: { type: 'object' },
  };
  const inTest = { later, variables: true };
  return {
    $schema: draft,
    title: 'A kernrig suite',
    ...toJsonSchema(suiteSchema('.', new Profiles(packageFile()).names), { later, variables: false }),
    required: ['tests'],
    definitions: {
      test: { ...toJsonSchema(testSchema, inTest), required: ['name', 'steps'] },
      steps: listOf(stepSchema(inTest)),
      requires: toJsonSchema(requirementsSchema, inTest),
      rows: toJsonSchema(rowsSchema, inTest),
    },
  };
}

function projectJsonSchema(): JsonSchema {
  const runner = toJsonSchema(runnerSchema, { later: { kconfig }, variables: false });
  const later = { runners: { type: 'object', additionalProperties: runner } };
  return {
    $schema: draft,
    title: "A project's kernrig.yaml",
    ...toJsonSchema(projectSchema(packageFile()), { later, variables: false }),
    // The file may be empty.
    type: ['object', 'null'],
  };
}

export function schemaFiles(): Record<'suite.schema.json' | 'kernrig.schema.json', string> {
  const text = (schema: JsonSchema): string => `${JSON.stringify(schema, undefined, 2)}\n`;
  return { 'suite.schema.json': text(suiteJsonSchema()), 'kernrig.schema.json': text(projectJsonSchema()) };
}
