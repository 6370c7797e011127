// What the kernel's functions do with their arguments. The order is that of `enum role` in guest/probe/probe.h.

const spinFlavours = '(_irq|_irqsave|_bh)?(_nested|_nest_lock)?';

/** The first three roles are not those of calls. A function that matches no pattern has the role `other`. */
const patterns = {
  plain: undefined,
  marked: undefined,
  entry: undefined,
  other: undefined,
  copyIn: '_copy_from_user|strncpy_from_user',
  copyOut: '_copy_to_user',
  dupUser: 'v?memdup_user(_nul)?|strndup_user',
  getUser: '__get_user(_nocheck)?_\\d',
  putUser: '__put_user(_nocheck)?_\\d',
  readBuffer: 'simple_read_from_buffer',
  writeBuffer: 'simple_write_to_buffer',
  compare: 'str(case)?cmp|sysfs_streq|strstr|sscanf',
  compareN: 'strn(case)?cmp|memcmp|bcmp',
  match: '(__sysfs_)?match_string',
  move: '(__|__tsan_)?mem(cpy|move)',
  set: '(__|__tsan_)?memset',
  free: '(kv?|v)free(_sensitive|_const)?|free_pages',
  cacheFree: 'kmem_cache_free|devm_kfree',
  lock: '_?(rt_)?mutex_lock(_interruptible|_killable|_io)?(_nested|_nest_lock)?|down_write(_killable)?(_nested)?',
  spin: `_raw_(spin|write)_lock${spinFlavours}`,
  readSpin: `_raw_read_lock${spinFlavours}`,
  unlock: '(rt_)?mutex_unlock|up_write|_raw_(spin|write)_unlock\\w*',
  wait: [
    '(io_)?schedule(_timeout)?|wait_for_completion\\w*|wait_woken|down(_read)?(_interruptible|_killable|_timeout)?',
    '(del_timer|timer_delete|timer_shutdown)_sync|hrtimer_cancel|tasklet_(kill|unlock_wait)|synchronize_irq',
  ].join('|'),
  sleep: [
    'synchronize_s?rcu\\w*|rcu_barrier|(cancel|disable)_(delayed_)?work_sync|flush_(delayed_)?work',
    '(__flush|drain|destroy)_workqueue|kthread_stop\\w*|schedule_timeout_\\w+',
  ].join('|'),
  delay: 'usleep_range(_state)?|__(const_u|u|n)delay',
  msleep: 'msleep(_interruptible)?',
  arm: 'mod_timer(_pending)?|add_timer\\w*|timer_reduce|hrtimer_start_range_ns',
  raise: '__tasklet(_hi)?_schedule',
  queue: 'queue_work_on',
  queueDelayed: '(queue|mod)_delayed_work_on',
  print: '_printk|_dev_(printk|emerg|alert|crit|err|warn|notice|info)',
  allocate:
    '\\w*(?:[kv][mzc]|cache_)alloc(?!_caches)\\w*|\\w*(alloc|get_free|get_zeroed)_pages?\\w*|k(str|mem)n?dup\\w*|kasprintf',
} as const;

export type Role = keyof typeof patterns;

export const roles = Object.keys(patterns) as Role[];

const matchers = roles.flatMap((role) => (patterns[role] ? { role, names: new RegExp(`^(${patterns[role]})$`) } : []));

/** The compiler's own calls, those that the kernel patches, and the checks of a debug kernel. */
const unhooked = new RegExp(
  `^(${[
    '__(x86|SCT_|asan|kasan|kcsan|ubsan|gcov|sanitizer|stack_chk|fortify|sw|might|list|this_cpu)_.*|__sw_hweight.*',
    '__fentry__|kernrig_.*|BUG_func|preempt_(schedule|count).*|__check_object_size|validate_usercopy_range|__warn_printk',
    'lock_(acquire|release|is_held_type)|(debug_)?lockdep_.*|rcu_(is_watching|read_lock_\\w*held)|trace_hardirqs_.*',
    'debug_smp_processor_id|warn_bogus_irq_restore|__rcu_read_(un)?lock|__(cond_resched|copy_overflow)',
  ].join('|')})$`,
);

/** Returns undefined for a function whose calls are left alone. */
export function roleOf(name: string): Role | undefined {
  return matchers.find(({ names }) => names.test(name))?.role ?? (unhooked.test(name) ? undefined : 'other');
}
