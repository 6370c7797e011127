# SPDX-License-Identifier: MIT
# shellcheck shell=sh
# Makes a target of Kbuild for the folder $M. Compiling in an emulated guest takes minutes, so the modules that kernrig
# has built on the host are used if nothing has changed. Anything else goes to the kernel's real headers.
#
# kernrig-modules has a line for each module, with tabs between its folder, its file there, its file in /lib/modules
# and the variables that it was built with. It is written after the workdir, so a newer source file has been edited.
set -e
target=$1
folder=$(cd "${M:-.}" && pwd -P)
tab=$(printf '\t')

# Runs a command for each module of the folder, and fails if there is none.
each_module() {
	found=
	while IFS=$tab read -r home file built variables; do
		[ "$home" = "$folder" ] || continue
		found=yes
		"$@" || return
	done <kernrig-modules
	[ -n "$found" ]
}

has_same_variables() {
	for name in $KERNRIG_VARIABLES; do
		case $name in M | SUBDIRS | PWD | KDIR | KERNELDIR | KERNEL_DIR | V | W) continue ;; esac
		case "$tab$variables$tab" in *"$tab$name=$(printenv "$name")$tab"*) continue ;; esac
		why="$name is not among the \"make\" variables that kernrig built it with"
		return 1
	done
}

restore() {
	cp "$built" "$folder/$file" && echo "kernrig: $file was built on the host"
}

remove() {
	rm -f "$folder/$file"
}

why="kernrig has not built it"
case $target in
modules)
	edited=$(find "$folder" -newer kernrig-modules \( -name '*.[chS]' -o -name '*.rs' -o -name Kbuild -o -name Makefile \))
	if [ -n "$edited" ]; then
		why="its source has changed in the guest"
	elif each_module has_same_variables; then
		each_module restore
		exit
	fi
	;;
clean)
	if each_module true && [ ! -e "$folder/modules.order" ]; then
		each_module remove
		exit
	fi
	;;
*) why="kernrig makes only modules" ;;
esac

if [ ! -e kernrig-headers ]; then
	echo "kernrig: cannot make $target in $folder: $why, and only \"userland: host\" has the kernel's headers" >&2
	exit 1
fi
echo "kernrig: running Kbuild in the guest, which is slow: $why" >&2
exec make -C kernrig-headers/ "$target"
