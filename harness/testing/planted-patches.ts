import { packageFile } from '../base/package-files.js';
import { folderWith, kernrig, withResults } from './cli.js';
import { mailFlags } from './sandbox.js';

// Patches to kernel/exec_domain.c, which is tiny and seldom changes, and has an initcall,
// a file in /proc and a system call.

function patch(subject, line, hunk) {
  const lines = hunk.split('\n');
  const count = (mark) => lines.filter((text) => !text.startsWith(mark)).length;
  return `From: kernrig <kernrig@example.invalid>
Subject: [PATCH] exec_domain: ${subject}

It is planted for a test.

Signed-off-by: kernrig <kernrig@example.invalid>
---
diff --git a/kernel/exec_domain.c b/kernel/exec_domain.c
--- a/kernel/exec_domain.c
+++ b/kernel/exec_domain.c
@@ -${line},${count('+')} +${line},${count('-')} @@
${hunk}
`;
}

const added = (text) => text.replace(/^/gm, '+');
const atTop = (subject, text) =>
  patch(subject, 21, ` #include <linux/types.h>\n \n${added(text)}\n+\n #ifdef CONFIG_PROC_FS`);
const inCall = (subject, text) =>
  patch(subject, 42, ` \tif (personality != 0xffffffff)\n \t\tset_personality(personality);\n${added(text)}\n `);
const atBoot = (subject, text) =>
  patch(subject, 31, ` {\n${added(text)}\n \tproc_create_single("execdomains", 0, NULL, execdomains_proc_show);`);
const shown = '\tseq_puts(m, "0-0\\tLinux           \\t[kernel]\\n");';

export const planted = {
  comment: atTop('add a comment', '/* This changes nothing. */'),
  warning: patch(
    'warn of an odd personality',
    40,
    ' \tunsigned int old = current->personality;\n \n+\tWARN_ON(personality == 0x1234);\n \tif (personality != 0xffffffff)',
  ),
  wrong: patch('give a wrong answer', 25, ` {\n-${shown}\n+\tseq_puts(m, "0-0\\tMinix\\n");\n \treturn 0;`),
  right: patch('give the right answer again', 25, ` {\n-\tseq_puts(m, "0-0\\tMinix\\n");\n+${shown}\n \treturn 0;`),
  panic: atBoot('panic at boot', '\tpanic("planted");'),
  panicOnRequest: atBoot(
    'panic at boot, if asked to',
    '\tif (strstr(saved_command_line, "planted.panic"))\n\t\tpanic("planted");',
  ),
  unbuildable: inCall('use what is not there', '\told += no_such_variable;'),
  slower: inCall('waste 20 instructions', '\tasm volatile(".rept 20; nop; .endr");'),
  unused: atTop('leave a variable unused', 'static int planted_unused;'),
  format: atBoot('print a pointer as a number', '\tpr_info("%d\\n", saved_command_line);'),
};

const personality = `#include <stdio.h>
#include <stdlib.h>
#include <sys/personality.h>
#include <x86intrin.h>

int main(int argc, char **argv)
{
	if (argc > 1)
		return personality(strtoul(argv[1], NULL, 0)) < 0;
	for (int sample = 0; sample < 21; sample++) {
		unsigned long long start = __rdtsc();

		for (int call = 0; call < 100; call++)
			personality(0xffffffff);
		printf("{\\"metric\\": \\"call\\", \\"unit\\": \\"ticks\\", \\"value\\": %f}\\n", (__rdtsc() - start) / 100.0);
	}
	return 0;
}
`;

/** A suite in which each planted patch affects one test only. */
export const plantedSuite = `name: domains
programs: [./personality.c]
tests:
  - name: lists Linux
    steps: [{ run: cat /proc/execdomains, expect: { stdout: { contains: Linux } } }]
  - name: takes an odd personality
    steps: [run: personality 0x1234]
  - name: the call
    steps: [measure: { run: personality, rounds: 5 }]
`;

/** Runs `kernrig validate` on this project's kernel, in a folder that has each planted patch as NAME.patch. */
export async function validatePlanted(t, args, files = {}, clock = 'instructions') {
  const patches = Object.fromEntries(Object.entries(planted).map(([name, text]) => [`${name}.patch`, text]));
  const cwd = folderWith(t, { ...patches, 'suite.yaml': plantedSuite, 'personality.c': personality, ...files });
  const common = ['--suite', 'suite.yaml', '--config', packageFile('kernrig.yaml'), '--clock', clock, '--out', 'out'];
  const run = await withResults(kernrig(['validate', ...args, ...common, ...mailFlags], { cwd }), `${cwd}/out`);
  return { ...run, cwd, changes: run.results?.changes.map(({ name, change }) => `${name}: ${change}`) };
}
