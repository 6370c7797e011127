# SPDX-License-Identifier: GPL-2.0
# Like a typical user's Makefile, this has Kbuild's lines and targets that kernrig must never run.
obj-m := greeter-test.o
greeter-test-y := greeter.o

all:
	$(error kernrig ran the folder's own target)
