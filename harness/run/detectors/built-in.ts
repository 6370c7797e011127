import type { KernelConfig } from '../../build/kernel/kconfig/config.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import { bootChecks } from './boot-checks.js';
import { chooseLeakDetector } from './leaks/leak-detectors.js';
import { untracked } from './leaks/tracker.js';

/** The option that builds each detector into the kernel. Leak detectors are chosen for each test. */
const options = {
  warning: 'BUG',
  kasan: 'KASAN',
  ubsan: 'UBSAN',
  kcsan: 'KCSAN',
  lockdep: 'PROVE_LOCKING',
  'atomic-sleep': 'DEBUG_ATOMIC_SLEEP',
  'debug-objects': 'DEBUG_OBJECTS',
  'rcu-stall': 'RCU_STALL_COMMON',
  'soft-lockup': 'SOFTLOCKUP_DETECTOR',
  'hung-task': 'DETECT_HUNG_TASK',
};

const switchedOffBy: Record<string, RegExp> = {
  lockdep: /^lockdep\.prove_locking=0$/,
  'debug-objects': /^no_debug_objects$/,
  'rcu-stall': /^rcupdate\.rcu_cpu_stall_suppress=1$/,
  'soft-lockup': /^no(softlockup|watchdog)$/,
};

/** The detectors that a kernel starts with, given its command line. */
export function builtInDetectors(config: KernelConfig, cmdline: string): string[] {
  const words = cmdline.split(/\s+/);
  return Object.entries(options)
    .filter(([name, option]) => config.has(option) && !words.some((word) => switchedOffBy[name]?.test(word)))
    .map(([name]) => name);
}

/** The detectors that a kernel was built without. `takesChecks` tells whether its target switches the boot checks on. */
export function lackingDetectors(kernel: Kernel, takesChecks: boolean): string[] {
  const { config } = kernel;
  const built = builtInDetectors(config, '');
  const leaks = chooseLeakDetector('auto', kernel, takesChecks ? bootChecks(kernel) : []) ? [] : ['leak'];
  return [...Object.keys(options).filter((name) => !built.includes(name)), ...leaks, ...untracked(kernel)];
}
