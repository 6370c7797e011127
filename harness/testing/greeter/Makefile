# SPDX-License-Identifier: GPL-2.0
# Shaped like the Makefiles that people bring: Kbuild's lines, and targets that must never run.
obj-m := greeter-test.o
greeter-test-y := greeter.o

all:
	$(error kernrig ran the folder's own target)
