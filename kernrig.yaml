version: 1
# The default, debug, finds more. This one keeps the first "npm start" short.
profile: preempt
patches:
  - kernel-configs/patches/mysyscall.patch
matrix:
  kernel: [next, mainline, v6.12.122]
  toolchain: [gcc, clang]
  profile: [preempt, debug, kcsan]
