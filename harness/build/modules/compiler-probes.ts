import { existsSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { readIfThere } from '../../host/whole-file.js';

// At every start, the kernel's top Makefile runs the compiler some 25 times to see which flags it takes. That is half of the
// time of a small rebuild. All those probes go through `try-run`, which is overridden here to remember their answers.

/** Both files are in the module's copy, which belongs to one kernel and one toolchain, and which no other build can write to. */
const [known, asked] = ['.kernrig-probes', '.kernrig-probes-new'];

/** The variables for make that answer a probe as the last successful build in `copy` did. They empty the new record. */
export function rememberedProbes(headers: string, copy: string): string[] {
  rmSync(join(copy, asked), { force: true, recursive: true });
  const makefile = readIfThere(join(headers, 'scripts/Makefile.compiler')) ?? '';
  const original = /^try-run = ((?:.*\\\n)*.*)/m.exec(makefile)?.[1]?.replace(/\s*\\\n\s*/g, ' ');
  if (!original) return [];
  // A line of the record is a probe's whole command in angle brackets, and then y or n.
  const key = '<$(strip $1)>';
  const recalled = (answer: string): string =>
    `$(if $(findstring ${key}${answer},$(file <${join(copy, known)})),${answer})`;
  // A module's own Makefile, for which `obj` is set, may probe files that the user edits. make reads files since 4.2.
  const isLeftAlone = '$(obj)$(filter 3.% 4.0 4.1,$(MAKE_VERSION))';
  const remembering = '$(shell echo "$(if $(call kernrig-record,$1,$(call kernrig-answer,$1)),$2,$3)")';
  return [
    `kernrig-probe=${original}`,
    `kernrig-answer=$(or ${recalled('y')},${recalled('n')},$(call kernrig-probe,$1,y,n))`,
    `kernrig-record=$(file >>${join(copy, asked)},${key}$2)$(filter y,$2)`,
    `try-run=$(if ${isLeftAlone},$(call kernrig-probe,$1,$2,$3),${remembering})`,
  ];
}

/** Call this only after a successful build, since a full disk or an interruption would make a probe say no. */
export function keepProbes(copy: string): void {
  if (existsSync(join(copy, asked))) renameSync(join(copy, asked), join(copy, known));
}
