version: 1
patches:
  - kernel-configs/patches/mysyscall.patch
