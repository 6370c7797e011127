import t from 'tap';
import { folderWith } from '../../../testing/cli.js';
import { parseConfig } from './config.js';
import { explainDropped } from './explain.js';
import { readSymbols } from './symbols.js';

const symbols = readSymbols(
  folderWith(t, {
    Kconfig: `config SMALL
	bool "Small"
	select CORE
	help
	  config DECOY
	  if you read this as Kconfig, all that follows is wrong.
config CORE
	bool
if BUS
source "arch/$(SRCARCH)/Kconfig"
endif
choice
	prompt "Rate"
config SLOW
	bool "Slow"
config FAST
	bool "Fast"
endchoice
config CHECKER
	bool "Checker"
	depends on (SLOW || FAST) && \\
		   !SMALL && GCC_VERSION >= 80000
`,
    'arch/x86/Kconfig': 'config DRIVER\n\ttristate "Driver" if EXPERT\n',
  }),
  'x86',
);
const config = parseConfig('CONFIG_SMALL=y\nCONFIG_CORE=y\nCONFIG_SLOW=y\nCONFIG_GCC_VERSION=120200\n');
const why = (name, value = 'y') => explainDropped({ name, value }, config, symbols);

t.equal(why('CHECKER'), 'it needs !SMALL');
t.equal(why('DRIVER'), 'it needs BUS && EXPERT');
t.equal(why('FAST'), 'it is one of a choice, and SLOW is chosen');
t.equal(why('CORE', 'n'), 'it is selected by SMALL');
t.equal(why('CHEKER'), 'this kernel has no such option; did you mean "CHECKER"?');
t.notOk(symbols.has('DECOY'));
