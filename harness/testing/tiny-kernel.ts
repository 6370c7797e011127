import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { folderWith, kernrig } from './cli.js';

/**
 * A fake kernel tree that builds Kbuild's targets in milliseconds. Its "image" is the text of its sources and config.
 * As with Kbuild, an object that has no .cmd record is compiled again.
 */
export const tinyTree = {
  Makefile: `
objects := $(O)/main.o $(O)/other.o
tinyconfig:
	echo CONFIG_TINY=y > $(O)/.config
olddefconfig:
	sed -i '/CONFIG_FANCY=/d; /CONFIG_MISSPELT=/d' $(O)/.config
$(O)/main.o: include/version.h
$(foreach name,main other,$(if $(wildcard $(O)/.$(name).o.cmd),,$(shell rm -f $(O)/$(name).o)))
$(O)/%.o: %.c
	@echo "  CC      $*.o"
	@echo half > $@
	@sh scripts/compile $<
	cat $^ > $@
	@echo 'source_$*.o := $(CURDIR)/$<' > $(O)/.$*.o.cmd
bzImage: $(objects)
	mkdir -p $(O)/arch/x86/boot $(O)/include/config
	cat $^ $(O)/.config | tee $(O)/vmlinux > $(O)/arch/x86/boot/bzImage
	echo 1.2.3 > $(O)/include/config/kernel.release
modules:
`,
  // Compiling a source file executes its lines that start with "run:".
  'scripts/compile': `sed -n 's/^run://p' "$1" | sh -e\n`,
  Kconfig: 'menu "Extras"\n\tdepends on 64BIT\nconfig FANCY\n\tbool "Fancy"\n\tdepends on MODULES && !SMP\nendmenu\n',
  'arch/x86/Makefile': '',
  'include/version.h': 'version one\n',
  'main.c': 'first\nsecond\nthird\n',
  'other.c': 'other\n',
};

/** A project with a tiny tree in `linux/` and a cache of its own. */
export function tinyProject(t, files = {}) {
  const tree = Object.entries(tinyTree).map(([path, text]) => [`linux/${path}`, text]);
  const root = folderWith(t, {
    ...Object.fromEntries(tree),
    'kernrig.yaml': 'kernel: ./linux\nprofile: preempt\n',
    ...files,
  });
  const env = { KERNRIG_CACHE: join(root, 'cache') };
  const start = (args, more = {}) => kernrig(args, { cwd: root, env: { ...env, ...more } });
  return {
    root,
    start,
    /** Builds the kernel, and adds the image's text and the number of files compiled (undefined on a cache hit). */
    async build(args = [], more = {}) {
      const ended = await start(['build', ...args], more);
      const compiled = /(\d+) files? compiled/.exec(ended.stderr)?.[1];
      return {
        ...ended,
        compiled: compiled && Number(compiled),
        image: existsSync(ended.stdout) ? readFileSync(ended.stdout, 'utf8') : undefined,
      };
    },
  };
}

export function mainPatch(from, to) {
  return `--- a/main.c\n+++ b/main.c\n@@ -1,3 +1,3 @@\n first\n-${from}\n+${to}\n third\n`;
}
