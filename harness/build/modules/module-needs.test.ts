import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { folderWith } from '../../testing/cli.js';
import { readDkms } from './dkms.js';
import { optionsUsedBy } from './module-needs.js';

t.test('a subsystem is needed if the code includes its header and uses it', async (t) => {
  const cases = [
    ['#include <linux/pci.h>\nint f(void) { return pci_enable_device(d); }', ['PCI']],
    ['MODULE_DEVICE_TABLE( usb, ids);', ['USB']],
    ['#include <linux/i2c.h>\r\nmodule_i2c_driver(mine);\r\n', ['I2C']],
    ['#include <linux/regmap.h>\ndevm_regmap_init_i2c(client, &c);', ['REGMAP', 'REGMAP_I2C']],
    ['#include <net/sock.h>\nint f(void) { return sock_create_kern(); }', ['INET']],
    ['#include <linux/pci.h>\n#include <net/sock.h>\nint f(void);', []],
    ['#include <linux/pci.h>\n/* pci_enable_device() */ char *s = "pci_"; // pci_x', []],
    ['// #include <linux/pci.h>\nint pci_like;', []],
    [
      '#include <crypto/hash.h>\n#if 0\ncrypto_alloc_aead();\n#else\ncrypto_alloc_shash();\n#endif',
      ['CRYPTO', 'CRYPTO_HASH'],
    ],
    ['#include <stdio.h>\n#include <linux/netlink.h>\nint netlink_open(void);', []],
  ];
  for (const [text, options] of cases) t.strictSame(optionsUsedBy([text]), options, text);
  t.strictSame(optionsUsedBy(['#include <linux/acpi.h>', 'acpi_handle h;']), ['ACPI'], 'across files');
});

t.test("dkms.conf's options are needed, unless they are negated", async (t) => {
  const folder = folderWith(t, { 'dkms.conf': 'BUILD_EXCLUSIVE_CONFIG="CONFIG_PCI !CONFIG_PREEMPT_RT CONFIG_I2C"\n' });
  t.strictSame(readDkms(folder).options, ['PCI', 'I2C']);
});

t.test('the character devices of this project stay on the lean kernel', async (t) => {
  for (const name of ['fibdrv', 'kxo', 'faults']) {
    const folder = packageFile('kmod', name);
    const files = readdirSync(folder, { recursive: true }).filter((file) => /\.[ch]$/.test(file));
    t.strictSame(optionsUsedBy(files.map((file) => readFileSync(join(folder, file), 'utf8'))), [], name);
  }
});
