# SPDX-License-Identifier: MIT
# Stands in for the kernel's Makefile in a guest's /lib/modules/RELEASE/build. kernrig-build.sh does the work.
given := $(foreach name,$(.VARIABLES),$(if $(filter command line,$(origin $(name))),$(name)))
export KERNRIG_VARIABLES := $(given)

.PHONY: modules clean
modules clean:
	+@sh ./kernrig-build.sh $@

.DEFAULT:
	+@sh ./kernrig-build.sh $@
