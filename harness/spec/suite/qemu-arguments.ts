import type * as z from 'zod';
import { argumentList } from '../yaml/values.js';

/** One of QEMU's options, with a single dash, and the word after it unless that is an option too. */
export interface QemuOption {
  name: string;
  value: string;
  /** The option's place among the arguments. */
  index: number;
}

export function optionsIn(words: readonly string[]): QemuOption[] {
  return words.flatMap((word, index) => {
    const next = words[index + 1] ?? '';
    return word.startsWith('-')
      ? { name: word.replace(/^--/, '-'), value: next.startsWith('-') ? '' : next, index }
      : [];
  });
}

/** The types that the `-device` options name, in any of QEMU's three spellings. */
export function deviceTypesIn(words: readonly string[]): string[] {
  return optionsIn(words)
    .filter(({ name }) => name === '-device')
    .map(({ value }) => /(?:(?:^|,)driver=|"driver"\s*:\s*")([^,"]*)/.exec(value)?.[1] ?? value.replace(/,.*/s, ''));
}

/** The options that would contradict what kernrig knows of the machine, by what to do instead. */
const reserved: Record<string, string[]> = {
  'use "vm: { memory }"': ['-m'],
  'use "vm: { cpus }"': ['-smp'],
  'use "cmdline"': ['-append'],
  'use --kernel': ['-kernel'],
  'use --accel': ['-accel', '-enable-kvm'],
  'use --clock instructions': ['-icount'],
  'use --gdb': ['-s', '-S', '-gdb'],
  'kernrig starts and stops the machine': [
    '-initrd',
    '-incoming',
    '-loadvm',
    '-daemonize',
    '-no-shutdown',
    '-preconfig',
  ],
  'write the options themselves': ['-readconfig', '-set'],
};

/** A port of one of QEMU's hubs is the only network backend that reaches nothing outside QEMU. */
function leadsOut({ name, value }: QemuOption): boolean {
  return ['-net', '-nic', '-netdev'].includes(name) && !/^(none$|hubport,(?!(.*,)?type=))/s.test(value);
}

function whyRefused(option: QemuOption): string | undefined {
  const { name, value } = option;
  if (leadsOut(option))
    return `cannot have "${name} ${value}", because a guest gets no route out; use "-netdev hubport,id=NAME,hubid=0"`;
  const advice = Object.keys(reserved).find((it) => reserved[it]?.includes(name));
  return advice && `cannot have ${name}; ${advice}`;
}

/** The schema of `vm.qemu`. */
export const rawArguments: z.ZodType<string[]> = argumentList.superRefine((words, context) => {
  const refuse = (index: number, message: string): void => context.addIssue({ code: 'custom', path: [index], message });
  // QEMU would take a word that belongs to no option for a disk image.
  const stray = words.findIndex((word, index) => !word.startsWith('-') && !words[index - 1]?.startsWith('-'));
  if (stray >= 0) refuse(stray, `has "${words[stray]}" after no option; put quotes around a value that has commas`);
  for (const option of optionsIn(words)) {
    const joined = /^(\S+)\s+(.*)/s.exec(option.name);
    const why = joined ? `needs one item for each argument; write [${joined[1]}, "${joined[2]}"]` : whyRefused(option);
    if (why) refuse(option.index, why);
  }
});
