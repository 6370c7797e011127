version: 1
patches:
  - kernel-configs/patches/mysyscall.patch
matrix:
  kernel: [next, mainline, v6.12.122]
  toolchain: [gcc, clang]
  profile: [preempt, debug, kcsan]
