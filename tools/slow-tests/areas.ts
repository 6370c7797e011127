/** A part of the slow tests that can be run by name. Each area is one job of .github/workflows/slow.yml. */
export interface Area {
  name: string;
  /** The area holds every *.slow.ts whose path starts with one of these. */
  prefixes: string[];
  /** The Debian packages that its tests need, beyond those that `kernrig doctor --install` installs. */
  packages: string[];
  /** The job's time limit, which allows for building its kernels and running them without KVM. */
  minutes: number;
  /** Whether its tests mount file systems or start containers or sandboxes, for which they must run as root. */
  privileged?: boolean;
}

const podman = ['podman', 'runc', 'debootstrap'];

export const areas: Area[] = [
  { name: 'action', prefixes: ['harness/action/'], packages: ['shellcheck'], minutes: 30 },
  {
    name: 'arm64',
    prefixes: ['tests/arm64', 'harness/run/explore/sweep'],
    packages: [...podman, 'qemu-system-arm', 'gcc-aarch64-linux-gnu', 'libc6-dev-arm64-cross'],
    minutes: 240,
    privileged: true,
  },
  { name: 'bisect', prefixes: ['harness/workflows/bisect/'], packages: [], minutes: 120 },
  { name: 'check', prefixes: ['harness/workflows/check/', 'harness/run/detectors/'], packages: [], minutes: 240 },
  {
    name: 'containers',
    prefixes: ['harness/build/toolchain/', 'harness/build/guest/container-root'],
    packages: [...podman, 'erofs-utils', 'fakeroot'],
    minutes: 120,
    privileged: true,
  },
  { name: 'dkms', prefixes: ['harness/build/modules/'], packages: ['libxtables-dev', 'pkgconf'], minutes: 180 },
  { name: 'docs', prefixes: ['tests/docs'], packages: [], minutes: 120 },
  { name: 'gdb', prefixes: ['harness/workflows/shell/'], packages: ['gdb'], minutes: 60 },
  { name: 'hosts', prefixes: ['tests/hosts'], packages: ['bubblewrap'], minutes: 360, privileged: true },
  {
    name: 'kernels',
    prefixes: [
      'tests/kernels',
      'harness/build/kernel/',
      'harness/build/sources/',
      'harness/target/devices/',
      'harness/run/plan/tested-modules',
    ],
    packages: ['curl', 'e2fsprogs', 'erofs-utils', 'gdb', 'python3', 'strace'],
    minutes: 360,
  },
  { name: 'kvm', prefixes: ['harness/target/qemu/'], packages: ['bubblewrap'], minutes: 180, privileged: true },
  { name: 'package', prefixes: ['tests/package'], packages: [], minutes: 60 },
  { name: 'races', prefixes: ['harness/run/explore/each-schedule'], packages: ['clang-19', 'gdb'], minutes: 360 },
  { name: 'report', prefixes: ['harness/report/'], packages: ['chromium', 'libxml2-utils'], minutes: 30 },
  {
    name: 'runner',
    prefixes: ['harness/target/metal/'],
    packages: [...podman, 'bubblewrap', 'e2fsprogs', 'erofs-utils', 'fakeroot', 'openssh-client', 'python3'],
    minutes: 360,
    privileged: true,
  },
  { name: 'sandbox', prefixes: ['tests/sandbox'], packages: [], minutes: 60, privileged: true },
  { name: 'selftests', prefixes: ['harness/run/plan/selftests'], packages: ['erofs-utils'], minutes: 180 },
  { name: 'steadiness', prefixes: ['tests/steadiness'], packages: [], minutes: 300 },
  { name: 'suites', prefixes: ['tests/planted-bugs', 'tests/timing-suites'], packages: [], minutes: 180 },
  { name: 'validate', prefixes: ['harness/cli/validate'], packages: ['b4', 'clang-19'], minutes: 240 },
];

export const isInArea = (file: string, area: Area): boolean => area.prefixes.some((prefix) => file.startsWith(prefix));
