import type { RawFrame } from './report.js';

const symbolic = /^([\w.$]+)\+0x([0-9a-f]+)\/0x([0-9a-f]+)(?: \[([\w-]+)[^\]]*\])?/;
const bareAddress = /^0x(f[0-9a-f]{15})\b/;
/** `RIP: 0010:` is x86 in kernel mode, and `pc :` is arm64. */
const programCounter = /^(?:RIP: 0010:|pc : )/;

/** Reads a code address as `%pS` prints it, from the start of the text. */
export function parseAddress(text: string): RawFrame | undefined {
  const [, symbol, offset = '', size = '', module] = symbolic.exec(text) ?? [];
  if (symbol) {
    return { symbol, offset: Number.parseInt(offset, 16), size: Number.parseInt(size, 16), ...(module && { module }) };
  }
  const address = bareAddress.exec(text)?.[1];
  return address ? { address: BigInt(`0x${address}`) } : undefined;
}

/** Returns the module functions that a message names with `%pS` or `%ps`. */
export function namedFunctions(text: string): RawFrame[] {
  return [...text.matchAll(/([\w.$]+)(?:\+0x([0-9a-f]+)\/0x[0-9a-f]+)? \[([A-Za-z_]\w*)\]/g)].map(
    ([, symbol, offset = '0', module]) => ({
      symbol,
      offset: Number.parseInt(offset, 16),
      module,
      exact: true,
      whole: offset === '0',
    }),
  );
}

/** Parses one line of a stack trace. A `?` frame is only a stale word on the stack, and is ignored. */
export function parseFrame(line: string): RawFrame | undefined {
  const counter = programCounter.exec(line)?.[0];
  if (counter) {
    const frame = parseAddress(line.slice(counter.length));
    return frame && { ...frame, exact: true };
  }
  const lead = /^\s*\[<[0-9a-f_()ptrval ]+>\] |^\s+/.exec(line)?.[0];
  return lead === undefined ? undefined : parseAddress(line.slice(lead.length));
}

/** Parses the frames in lines from the log, /proc/PID/stack or kmemleak, innermost first. */
export function parseFrames(lines: readonly string[]): RawFrame[] {
  const frames: RawFrame[] = [];
  for (const line of lines) {
    const frame = parseFrame(line);
    // kernrig's own modules run inside the allocator and in hooks, and are never the code under test.
    if (!frame || /^kernrig_(tracker|probe)$/.test(frame.module ?? '')) continue;
    // A trace may repeat the program counter from the register dump above it.
    const last = frames.at(-1);
    if (last?.exact && last.symbol === frame.symbol && last.offset === frame.offset && last.address === frame.address) {
      continue;
    }
    frames.push(frame);
  }
  return frames;
}

export function linesBefore(lines: readonly string[], end: RegExp): readonly string[] {
  const index = lines.findIndex((line) => end.test(line));
  return index < 0 ? lines : lines.slice(0, index);
}

/** Splits lines before each match of `start`, and drops those before the first match. */
export function sectionsOf(lines: readonly string[], start: RegExp): string[][] {
  const starts = lines.flatMap((line, index) => (start.test(line) ? [index] : []));
  return starts.map((first, index) => lines.slice(first, starts[index + 1]));
}

export const inModule = (frames: readonly RawFrame[]): boolean => frames.some(({ module }) => module !== undefined);

/** Returns the frames of the context that faulted. If that is an interrupt, the interrupted task is left out. */
export function faultingFrames(lines: readonly string[]): RawFrame[] {
  // Lockdep lists older stacks before the current one.
  const rest = lines.slice(linesBefore(lines, /^CPU: \d+ |^Call [Tt]race:|^task:/).length);
  // arm64 prints no <IRQ> markers, so an interrupt's frames end at its vector.
  return parseFrames(linesBefore(rest, /^ <\/(?:IRQ|TASK)>|^ el[01][ht]_64_irq\+|^---\[ end /));
}

/** Returns the frames of the code that a watchdog interrupted. */
export function interruptedFrames(lines: readonly string[]): RawFrame[] {
  const start = lines.findIndex((line) => programCounter.test(line));
  return parseFrames(linesBefore(lines.slice(Math.max(start, 0)), /^ <\/TASK>/));
}

/** Strips the suffixes of compiler clones, such as `.isra.0`, which change from build to build. */
export function plainName(symbol: string): string {
  return symbol.replace(/\..*$/, '');
}

/** Functions that detect, report, lock, wait or allocate on behalf of a caller. The caller is to blame. */
const helperFunction = new RegExp(
  `^_*(?:${[
    'dump_stack\\w*|show_(?:stack|regs|trace\\w*)|dump_backtrace|(?:arch_)?stack_(?:trace|walk)\\w*',
    'warn(?:_slowpath\\w*|_printk|_alloc)?|report_bug\\w*|handle_bug|v?panic|nmi_panic|die\\w*|oops_end|stack_chk_fail',
    '(?:asm_)?(?:exc|sysvec)_\\w+|do_(?:error_)?trap|page_fault_oops|nmi_\\w*backtrace\\w*|irqentry_\\w+',
    '(?:kasan|asan|hwasan|kcsan|tsan|ubsan|kmemleak|kfence)_\\w+|handle_overflow|check_(?:region\\w*|memory_region)',
    'print_(?:report|address_description|\\w+_bug)|check_slab_allocation|poison_slab_object',
    'lock(?:dep)?_\\w+|check_(?:noncircular|prevs?_add|deadlock|irq_usage)|validate_chain|mark_(?:lock\\w*|usage)',
    'register_lock_class|assign_lock_key|look_up_lock_class|trace_hardirqs_\\w+|spin_(?:bug|dump)',
    'debug_(?:object\\w*|print_object|check_no_\\w+|smp_processor_id)|check_preemption_disabled',
    'might_(?:sleep|resched|fault|alloc)|schedule\\w*|preempt_(?:schedule\\w*|count_\\w+)|cond_resched|switch_to\\w*',
    'rcu_note_context_switch|finish_task_switch|context_switch|msleep\\w*|usleep_range\\w*|io_schedule\\w*',
    '(?:rt_)?mutex_\\w+|(?:do_)?raw_(?:spin|read|write)_\\w+|(?:down|up)(?:_\\w+)?|rwsem_\\w+|\\w*queued_spin_lock\\w*',
    '(?:do_)?wait_for_(?:common|completion)\\w*|(?:const_)?[un]?delay(?:_\\w+)?',
    'refcount_\\w+|list_(?:add|del)\\w*|fortify_\\w+|usercopy_abort|check_(?:heap_object|object_size)',
    'mem(?:cpy|set|move|cmp)\\w*|str(?:n?len|n?cmp|[ls]?cpy)|pi_(?:mem|str)\\w+|(?:inline_|arch_)?copy_(?:to|from)_user\\w*',
    '(?:do_)?(?:kv?|v)[mzc]alloc\\w*|krealloc\\w*|(?:kv?|v)free\\w*|k(?:str|mem)dup\\w*|kmem_cache_\\w+|slab_\\w+',
    'alloc_(?:frozen_)?pages\\w*|out_of_memory|oom_kill_process|dump_header|create_object',
    'set_track\\w*|(?:alloc|free)_debug_processing|free_to_partial_list|object_err|check_(?:object|bytes_and_report)',
  ].join('|')})$`,
);

export function isHelper(symbol: string): boolean {
  return helperFunction.test(plainName(symbol));
}

/** The placeholder in a title for a function that the kernel could not name. */
export const unloadedCode = 'unloaded code';

/** Picks the function for a title: the innermost one in a module, or else the innermost that is not a helper. */
export function culprit(frames: readonly RawFrame[]): string | undefined {
  if (frames[0]?.exact && frames[0].symbol === undefined) return unloadedCode;
  const frame = frames.find((each) => each.module) ?? frames.find((each) => each.symbol && !isHelper(each.symbol));
  return frame?.symbol && plainName(frame.symbol);
}
