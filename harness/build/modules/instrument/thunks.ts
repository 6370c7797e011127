import { type Role, roleOf, roles } from './roles.js';

// Writes the x86-64 assembly that connects an instrumented module to guest/probe. A thunk ends in a jump, so it leaves
// no frame that the kernel's unwinder would have to know.

/** `coverage` serves a search for inputs, and `accesses` a search for schedules. */
export type Instrumentation = 'coverage' | 'accesses';

const number = (role: Role): number => roles.indexOf(role);

/** Fills the stack below a function that is about to start, if guest/probe/uninitialized.c has a pattern. */
const fillStack = `cmpb $0, kernrig_pattern(%rip); je 1f
push %rdi; push %rcx; push %rax
lea -2048(%rsp), %rdi; mov $2048, %ecx; movzbl kernrig_pattern(%rip), %eax; rep stosb
pop %rax; pop %rcx; pop %rdi
1: ret; int3`;

function coverageHook(name: string): string | undefined {
  if (name === '__fentry__') return fillStack;
  if (name === '__sanitizer_cov_trace_pc') return 'jmp kernrig_block';
  if (name === '__sanitizer_cov_trace_switch') return 'jmp kernrig_cases';
  const [, constant, size] = /^__sanitizer_cov_trace_(const_)?cmp(\d)$/.exec(name) ?? [];
  return size && `mov $${size}, %edx; mov $${constant ? 1 : 0}, %ecx; jmp kernrig_compare`;
}

function accessHook(name: string): string | undefined {
  if (name === '__tsan_init') return 'ret; int3';
  if (name === '__tsan_func_entry') return 'jmp kernrig_enter';
  if (name === '__tsan_func_exit') return 'jmp kernrig_leave';
  const [, marked, verb, size] =
    /^__(?:tsan|kernrig)_(?:unaligned_)?(volatile_|atomic_)?(?:read_(?=write))?(read|write)(\d*)(?:_range)?$/.exec(
      name,
    ) ?? [];
  if (!verb) return undefined;
  const role = number(marked ? 'marked' : 'plain');
  return `mov ${size ? `$${size}` : '%esi'}, %esi; mov $${Number(verb === 'write')}, %edx; mov $${role}, %ecx; jmp kernrig_access`;
}

/** The order of `struct call`. All are saved, because get_user() and its kin have conventions of their own. */
const saved = ['rdi', 'rsi', 'rdx', 'rcx', 'r8', 'r9', 'rax', 'r10', 'r11'];

/** Calls `hook`, and then goes on to `target` unless the hook returns true. The CFI lets gdb unwind from the hook. */
const callThunk = (hook: string, role: Role, target: string): string => `.cfi_startproc
${saved.map((_, index) => `push %${saved.at(-1 - index)}`).join('; ')}
.cfi_adjust_cfa_offset ${8 * saved.length}
mov %rsp, %rdi; mov $${number(role)}, %esi; call ${hook}; test %al, %al
${saved.map((register) => `pop %${register}`).join('; ')}
jnz 1f; jmp ${target}
1: xor %eax, %eax; ret; int3
.cfi_endproc`;

const learnedFrom: Role[] = [
  ...(['copyIn', 'copyOut', 'dupUser', 'getUser', 'putUser', 'readBuffer'] as const),
  ...(['compare', 'compareN', 'match', 'sleep', 'delay', 'msleep', 'print', 'allocate'] as const),
];
/** Without KASAN's instrumentation these would check nothing. */
const checkedVersions: Partial<Record<Role, string>> = { move: 'kernrig_memmove', set: 'kernrig_memset' };

function wrapper(name: string, instrumentation: Instrumentation): string | undefined {
  const role = roleOf(name);
  if (!role) return undefined;
  if (instrumentation === 'accesses') return callThunk('kernrig_call', role, checkedVersions[role] ?? `__real_${name}`);
  return learnedFrom.includes(role) ? callThunk('kernrig_learn', role, `__real_${name}`) : undefined;
}

/** Returns the thunks for the functions that a module calls, and the names that the linker has to wrap. */
export function thunksFor(called: string[], instrumentation: Instrumentation): { source: string; wrapped: string[] } {
  const wrapped: string[] = [];
  const thunks = called.flatMap((name) => {
    const hook = (instrumentation === 'coverage' ? coverageHook : accessHook)(name);
    const body = hook ?? wrapper(name, instrumentation);
    if (body && !hook) wrapped.push(name);
    const label = hook ? name : `__wrap_${name}`;
    return body ? `.globl ${label}\n${label}: ${body}\n` : [];
  });
  const source = `.cfi_sections .debug_frame
.section .note.GNU-stack, "", @progbits\n.section .kernrig.thunks, "ax"\n${thunks.join('')}`;
  return { source, wrapped };
}
