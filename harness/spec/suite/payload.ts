import { realpathSync } from 'node:fs';
import { basename, extname } from 'node:path';
import * as z from 'zod';
import { forms, oneOrMore } from '../yaml/schema.js';
import { argumentList, boolean, cString, hostPath } from '../yaml/values.js';
import { toolsSchema } from './guest-extras.js';
import { mayHoldModules } from './module-folder.js';

export type ModuleParams = Record<string, string>;

export interface ModuleSpec {
  path: string;
  params: ModuleParams;
  load: boolean;
  /** The folder's modules that the suite uses. The default is all of them. */
  only?: string[];
  /** Variables for make, each as `NAME=value`. */
  make?: string[];
  /** The folder's path from the suite's `workdir`, if it is in there. */
  inWorkdir?: string;
}

/** One of the kernel's own modules. */
export interface InTreeModuleSpec {
  name: string;
  params: ModuleParams;
  /** Whether it is under test like the suite's own modules, and so is tracked and unloaded. */
  tested?: boolean;
}

export interface ProgramSpec {
  name: string;
  sources: string[];
  cflags: string[];
}

const paramValue = z.string().regex(/^[^"\0]*$/, 'holds a double quote, which the kernel cannot take in a parameter');

/** A module's parameters. A list is joined with commas, which is how the kernel reads arrays. */
export const moduleParams: z.ZodType<ModuleParams> = z.record(
  z.string().regex(/^[\w.-]+$/, 'cannot be the name of a parameter'),
  forms({ string: paramValue, array: z.array(paramValue).transform((values) => values.join(',')) }),
);

const moduleNames = oneOrMore(z.string().regex(/^[\w-]+$/, 'must be the name of a module, without ".ko"'))
  .refine((names) => names.length > 0, 'is empty; name a module')
  .transform((names) => names.map((name) => name.replaceAll('-', '_')));

const makeVariables = argumentList
  .refine((words) => words.every((it) => /^[A-Za-z_][\w.-]*[+:]?=/.test(it)), 'takes only variables, such as DEBUG=1')
  .refine((words) => !words.some((it) => /^[MO]\W/.test(it)), 'cannot set M or O, which kernrig chooses');

const inTreeName = z.string().regex(/^[\w-]+$/, "must be the name of one of the kernel's modules");

const inTreeModule = forms<InTreeModuleSpec>({
  string: inTreeName.transform((name) => ({ name, params: {} })),
  object: z
    .strictObject({ module: inTreeName, params: moduleParams.default({}), tested: boolean.optional() })
    .transform(({ module, ...rest }) => ({ name: module, ...rest })),
});

/** The guest has its own /, /dev, /proc and /sys, and a copy cannot take their place. */
export const canBeWorkdir = (path: string): boolean => !/^\/((proc|sys|dev(?!\/shm\/))(\/|$)|$)/.test(path);

export function payloadShape(folder: string) {
  const modulePath = hostPath(folder, 'folder').refine(
    (path) => mayHoldModules(path),
    'names a folder with no Kbuild, Makefile or C file',
  );
  const module = forms<ModuleSpec>({
    string: modulePath.transform((path) => ({ path, params: {}, load: true })),
    object: z.strictObject({
      path: modulePath,
      params: moduleParams.default({}),
      load: boolean.default(true),
      only: moduleNames.optional(),
      make: makeVariables.optional(),
    }),
  });

  const source = hostPath(folder, 'file').refine(
    (path) => /\.[cSs]$/.test(path),
    'names a file that is not C or assembly; "files" copies others',
  );
  const stem = (path: string): string => basename(path, extname(path));
  const program = forms<ProgramSpec>({
    string: source.transform((path) => ({ name: stem(path), sources: [path], cflags: [] })),
    object: z
      .strictObject({
        name: cString.refine((name) => !name.includes('/'), 'must be a file name, without "/"').optional(),
        sources: oneOrMore(source).refine((paths) => paths.length > 0, 'is empty; name a C file'),
        cflags: argumentList.default([]),
      })
      .transform((it) => ({ ...it, name: it.name ?? stem(it.sources[0] ?? '') })),
  });

  const distinct = (values: string[]): boolean => new Set(values).size === values.length;
  const guestPath = z
    .string()
    .regex(/^\/[^\0]*[^/\0]$/, 'must be an absolute path in the guest, with no "/" at its end');
  return {
    modules: oneOrMore(module)
      .refine((all) => distinct(all.map((it) => it.path)), 'lists a folder twice')
      .default([]),
    modprobe: oneOrMore(inTreeModule).default([]),
    programs: oneOrMore(program)
      .refine((all) => distinct(all.map((it) => it.name)), 'has two of one name; give one a "name"')
      .default([]),
    tools: toolsSchema(folder).optional(),
    files: z.record(guestPath, hostPath(folder, 'file or folder')).default({}),
    workdir: hostPath(folder, 'folder')
      .transform((path) => realpathSync(path))
      .refine(canBeWorkdir, 'cannot be /, or a folder in /dev, /proc or /sys')
      .optional(),
  };
}
