import { errnoName } from '../../../agent/errno.js';
import type { Call } from '../search/program.js';
import { commandCall, type ProbeCall } from './calls.js';
import { type ProbeKind, probe } from './probe.js';

export const mountPoint = '/mnt';

export const mountCall = (type: string, value: object): ProbeCall => ({
  verb: 'mount',
  value: { type, path: mountPoint, ...value },
  node: type,
  role: 'harsh',
});

const unmount = (type: string): ProbeCall => ({ verb: 'umount', value: { path: mountPoint }, node: type });

/** Mounts each type of file system in ways that mostly fail. */
export const mountProbes: ProbeKind = {
  stage: 1,
  bars: true,
  probes: (module) =>
    module.fileSystems.map(({ type, source }) => {
      const options = ['nonsense', 'size=', 'mode=99999999999999999999', ',=,', 'A'.repeat(1000)];
      const ways = [
        ...[source, '/dev/null', '/absent'].map((it) => ({ source: it })),
        { source, readonly: true },
        ...options.map((text) => ({ source, options: text })),
      ];
      const calls = ways.flatMap((way) => [mountCall(type, way), unmount(type)]);
      return probe(`mount ${type}`, module, [], calls, { leftovers: true });
    }),
};

const operations = [
  'ls -laR .; stat -f .; for file in *; do timeout 1 head -c 65536 "$file"; done',
  'mkdir -p d/e; echo text >d/f; cat d/f; echo more >>d/f; ls -la d; dd if=/dev/zero of=big bs=4097 count=40; cat big',
  'ln d/f hard; ln -s d/f soft; cat soft; mv d/f d/e/g; mv hard big; chmod 600 big; truncate -s 3 big; mkfifo pipe',
  'touch $(printf %0255d 0); dd if=/dev/zero of=far bs=1 count=1 seek=5000000; exec 3<>open; rm open; echo text >&3',
  'rmdir d; sync; ls -laR .; rm -r d soft',
];

/** Uses files and folders on a mount that works. The search may have learned which source and options that takes. */
export const fileSystemProbes: ProbeKind = {
  stage: 2,
  covers: true,
  probes: (module, barred) =>
    module.fileSystems.map(({ type, source }) => ({
      name: `use files on ${type}`,
      async expand() {
        const { calls } = await module.searched(barred);
        const learned = calls
          .map((it) => it.at(-1) as Call)
          .filter(({ verb, node }) => verb === 'mount' && node === type);
        const tried = [mountCall(type, { source }), ...learned];
        const calling = tried.flatMap((call) => [call, unmount(type)]);
        const { answers } = await module.run(probe(`find a mount of ${type}`, module, [], calling));
        const mounts = answers.filter(({ call }) => call.verb === 'mount');
        const mount = mounts.find(({ reply }) => reply.errno === 0)?.call;
        if (!mount) {
          const why = mounts[0] ? `fails with ${errnoName(mounts[0].reply.errno)}` : 'crashes';
          return `every mount ${why}; a suite can make a file system on a disk and mount that`;
        }
        const again = (more: object): ProbeCall => mountCall(type, { ...(mount.value as object), ...more });
        const use = (line: string): ProbeCall => commandCall(`(cd ${mountPoint}; ${line})`, type);
        const remounts = [again({ remount: true, readonly: true }), again({ remount: true })];
        const steps = [{ ...mount, role: 'set-up' as const }, ...operations.map(use), ...remounts, unmount(type)];
        return probe(`use files on ${type}`, module, [], [...steps, again({}), use(operations[0] as string)]);
      },
    })),
};
