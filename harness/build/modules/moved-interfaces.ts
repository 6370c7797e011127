/** A kernel API change that breaks older modules. */
interface ApiChange {
  /** Matches the error of the compiler or modpost, or the Makefile's use of EXTRA_CFLAGS. */
  error: RegExp;
  since: string;
  what: string;
  fix: string;
  /** Matches the error when code for the new API is built on an older kernel. */
  newer?: RegExp;
}

const gone = (names: string): RegExp =>
  new RegExp(`(?:function|identifier|named|name) '(?:${names})'|'(?:${names})' undeclared|"(?:${names})" \\[`);

export const apiChanges: readonly ApiChange[] = [
  {
    error: /access_ok.* (passed 3|too many) arguments|'VERIFY_(READ|WRITE)'/,
    since: '5.0',
    what: 'access_ok() has no type argument',
    fix: 'drop VERIFY_READ or VERIFY_WRITE',
  },
  {
    error: /of 'proc_create\w*' from incompatible|'const struct proc_ops \*'/,
    since: '5.6',
    what: 'proc_create() takes a struct proc_ops',
    fix: 'use .proc_open, .proc_read and .proc_write in one',
  },
  {
    error: gone('getnstimeofday|do_gettimeofday|current_kernel_time'),
    since: '5.6',
    what: 'the 32-bit time functions are gone',
    fix: 'use ktime_get_real_ts64()',
  },
  {
    error: gone('kallsyms_lookup_name'),
    since: '5.7',
    what: 'kallsyms_lookup_name() is not exported',
    fix: 'use exported symbols, or register a kprobe by name',
  },
  {
    error: gone('[gs]et_fs|mm_segment_t|KERNEL_DS'),
    since: '5.18',
    what: 'set_fs() is gone',
    fix: 'use kernel_read() and kernel_write()',
  },
  { error: gone('PDE_DATA'), since: '5.17', what: 'PDE_DATA() is renamed', fix: 'write pde_data()' },
  {
    error: gone('prandom_u32|get_random_int|prandom_u32_max'),
    since: '6.1',
    what: 'prandom_u32() and its like are gone',
    fix: 'use get_random_u32()',
  },
  {
    error: /read-only member 'vm_flags'|member 'vm_flags' with const/,
    newer: gone('vm_flags_(set|clear)'),
    since: '6.3',
    what: 'vm_flags is read-only',
    fix: 'use vm_flags_set() and vm_flags_clear()',
  },
  {
    error:
      /too many arguments to function 'class_create'|of 'class_create' from incompatible|\bclass_create\(THIS_MODULE/,
    newer: /macro "class_create" requires 2 arguments|identifier 'class_create'/,
    since: '6.4',
    what: 'class_create() has no module argument',
    fix: 'write class_create(name), and keep .owner in the file operations',
  },
  {
    error: /macro "DEFINE_SEMAPHORE" requires 2 arguments/,
    since: '6.4',
    what: 'DEFINE_SEMAPHORE() takes a count',
    fix: 'write DEFINE_SEMAPHORE(name, 1)',
  },
  { error: gone('strlcpy'), since: '6.8', what: 'strlcpy() is gone', fix: 'use strscpy()' },
  {
    error: /'struct uart_state' has no member named 'xmit'|no member named 'xmit' in 'struct uart_state'/,
    since: '6.10',
    what: "a UART's transmit buffer is a kfifo",
    fix: 'use uart_fifo_get() or state->port.xmit_fifo',
  },
  {
    error: /'void \(\*\)\(struct platform_device \*\)'/,
    since: '6.11',
    what: "a platform driver's remove() returns nothing",
    fix: 'make it void',
  },
  { error: gone('no_llseek'), since: '6.12', what: 'no_llseek is gone', fix: 'leave .llseek out' },
  {
    error: /asm\/unaligned\.h/,
    since: '6.12',
    what: '<asm/unaligned.h> has moved',
    fix: 'include <linux/unaligned.h>',
  },
  {
    error: /\|\s*MODULE_IMPORT_NS\(\w/,
    since: '6.13',
    what: 'a symbol namespace is a string',
    fix: 'write MODULE_IMPORT_NS("NAME")',
  },
  { error: /^\s*EXTRA_CFLAGS$/m, since: '6.15', what: 'Kbuild ignores EXTRA_CFLAGS', fix: 'write ccflags-y' },
  {
    error: gone('del_timer(_sync)?'),
    since: '6.15',
    what: 'del_timer() and del_timer_sync() are gone',
    fix: 'use timer_delete() and timer_delete_sync()',
  },
  {
    error: gone('hrtimer_init'),
    newer: gone('hrtimer_setup'),
    since: '6.15',
    what: 'hrtimer_init() is gone',
    fix: 'use hrtimer_setup(timer, function, clock, mode)',
  },
  {
    error: gone('from_timer'),
    newer: gone('timer_container_of'),
    since: '6.16',
    what: 'from_timer() is renamed',
    fix: 'write timer_container_of()',
  },
  {
    error: /'struct sockaddr_unsized \*'/,
    since: '6.19',
    what: 'bind() and connect() take a struct sockaddr_unsized',
    fix: 'cast the address to that type',
  },
  {
    error: gone('strncpy'),
    since: '7.2',
    what: 'strncpy() is gone',
    fix: 'use strscpy() or strscpy_pad(), or strtomem_pad() for text without a NUL',
  },
];
