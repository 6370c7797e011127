import type { BuildContext } from '../context.js';
import { readDkms } from './dkms.js';
import { bareCode, readSources } from './source-text.js';

// Guesses from a module's source which subsystems it uses. Undefined symbols cannot tell all: without PCI or I2C, many
// functions are undeclared or are stubs, so a driver may build, load and never reach its device.

/** An option is needed if the code includes `header` and matches `use`, or if it has a device table for `bus`. */
interface Subsystem {
  option: string;
  header: RegExp;
  use: RegExp;
  bus?: string;
}

const subsystem = (option: string, header: string, use: string, bus?: string): Subsystem => ({
  option,
  header: new RegExp(`^(?:${header})`),
  use: new RegExp(`\\b(?:devm_|module_)?(?:${use})`),
  bus,
});

const subsystems = [
  subsystem('PCI', 'linux/pci\\.h', 'pci[me]?_', 'pci'),
  subsystem('ACPI', 'linux/acpi\\.h|acpi/', 'acpi_', 'acpi'),
  subsystem('ACPI_WMI', 'linux/wmi\\.h', 'wmi_', 'wmi'),
  subsystem('DMI', 'linux/dmi\\.h', 'dmi_', 'dmi'),
  subsystem('PM', 'linux/pm_runtime\\.h', 'pm_runtime_'),
  subsystem(
    'INET',
    'net/|linux/(net|netdevice|etherdevice|skbuff|netlink|socket|inet|in|ip|tcp|udp|netfilter.*)\\.h',
    'sk_buff\\b|net_device\\b|sock_|kernel_(bind|connect|sendmsg)|netlink_|genl_|nf_',
  ),
  subsystem('NETFILTER', 'linux/netfilter|net/netfilter/', 'nf_|xt_'),
  subsystem('NETFILTER_XTABLES', 'linux/netfilter.*/(x|ip|ip6|arp)_tables\\.h', 'xt_'),
  subsystem('NF_TABLES', 'net/netfilter/nf_tables', 'nft_'),
  subsystem('NF_CONNTRACK', 'net/netfilter/nf_conntrack', 'nf_ct_|nf_conntrack_'),
  subsystem('NF_CONNTRACK_EVENTS', 'net/netfilter/nf_conntrack', 'nf_conntrack_register_notifier'),
  subsystem('CFG80211', 'net/cfg80211\\.h', 'cfg80211_|wiphy_'),
  subsystem('MAC80211', 'net/mac80211\\.h', 'ieee80211_(alloc|register)_hw'),
  subsystem('RFKILL', 'linux/rfkill\\.h', 'rfkill_'),
  subsystem('I2C', 'linux/i2c\\.h', 'i2c_', 'i2c'),
  subsystem('SPI_MASTER', 'linux/spi/spi\\.h', 'spi_', 'spi'),
  subsystem('REGMAP', 'linux/regmap\\.h', 'regmap_'),
  subsystem('REGMAP_I2C', 'linux/regmap\\.h', 'regmap_init_i2c'),
  subsystem('REGMAP_SPI', 'linux/regmap\\.h', 'regmap_init_spi\\b'),
  subsystem('REGMAP_MMIO', 'linux/regmap\\.h', 'regmap_init_mmio'),
  subsystem('USB', 'linux/usb\\.h', 'usb_', 'usb'),
  subsystem('HID', 'linux/hid\\.h', 'hid_', 'hid'),
  subsystem('USB_HID', 'linux/hid\\.h', 'hid_is_usb\\b'),
  subsystem('INPUT', 'linux/input\\.h', 'input_(allocate|register)_'),
  subsystem('INPUT_FF_MEMLESS', 'linux/(input|hid)\\.h', 'input_ff_create_memless'),
  subsystem('VT', 'linux/(vt|vt_kern|keyboard)\\.h', 'register_(vt|keyboard)_notifier|fg_console\\b|vc_cons\\b'),
  subsystem('GPIOLIB', 'linux/gpio', 'gpio(d|chip)?_'),
  subsystem('LEDS_CLASS', 'linux/leds\\.h', 'led_classdev_register'),
  subsystem('BACKLIGHT_CLASS_DEVICE', 'linux/backlight\\.h', 'backlight_device_register'),
  subsystem('POWER_SUPPLY', 'linux/power_supply\\.h', 'power_supply_'),
  subsystem('HWMON', 'linux/hwmon\\.h', 'hwmon_'),
  subsystem('THERMAL', 'linux/thermal\\.h', 'thermal_\\w*register'),
  subsystem('WATCHDOG_CORE', 'linux/watchdog\\.h', 'watchdog_register_device'),
  subsystem('RTC_CLASS', 'linux/rtc\\.h', 'rtc_(allocate|register)_device|rtc_device_register'),
  subsystem('IIO', 'linux/iio/', 'iio_'),
  subsystem('UIO', 'linux/uio_driver\\.h', 'uio_register_device'),
  subsystem('FW_LOADER', 'linux/firmware\\.h', 'request_firmware|firmware_request_'),
  subsystem('VIDEO_DEV', 'media/(v4l2|videobuf2)-', 'v4l2_|video_register_device'),
  subsystem('DRM', 'drm/', 'drm_'),
  subsystem('DRM_KMS_HELPER', 'drm/drm_(atomic|crtc|probe)_helper\\.h', 'drm_(atomic_|kms_)?helper_'),
  subsystem('SND', 'sound/core\\.h', 'snd_'),
  subsystem('SCSI', 'scsi/scsi_(host|device|cmnd)\\.h', 'scsi_'),
  subsystem('BLOCK', 'linux/(blkdev|blk-mq|bio|buffer_head)\\.h', 'blk_|bio_|sb_bread|get_tree_bdev|mount_bdev'),
  subsystem('BUFFER_HEAD', 'linux/buffer_head\\.h', 'buffer_head\\b'),
  subsystem('BLK_DEV_DM', 'linux/device-mapper\\.h', 'dm_'),
  subsystem('MTD', 'linux/mtd/', 'mtd_'),
  subsystem('CONFIGFS_FS', 'linux/configfs\\.h', 'configfs_'),
  subsystem('NLS', 'linux/nls\\.h', 'load_nls|utf8_to_utf32|utf32_to_utf8'),
  subsystem('KEYS', 'linux/key(-type)?\\.h', 'request_key|register_key_type|keyring_'),
  subsystem('CRYPTO', 'crypto/|linux/crypto\\.h', 'crypto_(alloc|register)_'),
  subsystem('CRYPTO_ALGAPI', 'crypto/|linux/crypto\\.h', 'crypto_register_(alg|template)'),
  subsystem('CRYPTO_HASH', 'crypto/', 'crypto_(alloc|register)_[as]hash'),
  subsystem('CRYPTO_SKCIPHER', 'crypto/', 'crypto_(alloc|register)_(sync_|l)?skcipher'),
  subsystem('CRYPTO_AEAD', 'crypto/', 'crypto_(alloc|register)_aead'),
  subsystem('KPROBES', 'linux/kprobes\\.h', 'register_k(ret)?probe'),
  subsystem('FUNCTION_TRACER', 'linux/ftrace\\.h', 'register_ftrace_'),
  subsystem('KUNIT', 'kunit/', 'kunit_test_'),
];

/** The lines from `#if 0` to the next conditional directive. */
const disabled = /^[ \t]*#[ \t]*if[ \t]+0\b.*(?:\r?\n(?![ \t]*#[ \t]*(?:if|el|endif)).*)*/gm;
const userSpace = /^\s*#\s*include\s*<(stdio|stdlib|unistd|sys\/\w+)\.h>/m;

/** The options of the subsystems that some C files use. Files of user programs are left out. */
export function optionsUsedBy(texts: string[]): string[] {
  const code = texts
    .map((text) => bareCode(text).replace(disabled, ''))
    .filter((text) => !userSpace.test(text) || /\b__KERNEL__\b|<linux\/module\.h>/.test(text))
    .join('\n');
  const headers = code.match(/(?<=^[ \t]*#[ \t]*include[ \t]*<)[^>]+/gm) ?? [];
  const buses: string[] = code.match(/(?<=\bMODULE_DEVICE_TABLE\s*\(\s*)\w+/g) ?? [];
  const body = code.replace(/^[ \t]*#[ \t]*include.*/gm, '');
  return subsystems
    .filter(
      ({ header, use, bus = '' }) => buses.includes(bus) || (headers.some((it) => header.test(it)) && use.test(body)),
    )
    .map(({ option }) => option);
}

/** The options that a folder's modules need, as far as their source and dkms.conf tell. */
export async function moduleOptions(folder: string, context: BuildContext): Promise<string[]> {
  return [...optionsUsedBy(await readSources(folder, context)), ...readDkms(folder).options];
}
