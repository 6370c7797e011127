// SPDX-License-Identifier: GPL-2.0
/* An open file outlives its device's memory. Load this only in a virtual machine. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/platform_device.h>

static bool fixed;
module_param(fixed, bool, 0);
MODULE_PARM_DESC(fixed, "Run the correct twin");

static long *counter;

static long meter_ioctl(struct file *file, unsigned int request, unsigned long arg)
{
	if (request != _IO('m', 7))
		return -ENOTTY;
	return fixed ? 0 : READ_ONCE(*counter);
}

static const struct file_operations fops = { .owner = THIS_MODULE, .unlocked_ioctl = meter_ioctl };
static struct miscdevice node = { .name = "meter", .fops = &fops };

static int meter_probe(struct platform_device *device)
{
	counter = devm_kzalloc(&device->dev, sizeof(*counter), GFP_KERNEL);
	node.minor = MISC_DYNAMIC_MINOR;
	return counter ? misc_register(&node) : -ENOMEM;
}

static void meter_remove(struct platform_device *device)
{
	misc_deregister(&node);
}

static const struct platform_device_id ids[] = { { .name = "meter-mk2" }, {} };
MODULE_DEVICE_TABLE(platform, ids);

static struct platform_driver meter_driver = {
	.driver.name = "meter",
	.id_table = ids,
	.probe = meter_probe,
	.remove = meter_remove,
};
module_platform_driver(meter_driver);

MODULE_DESCRIPTION("An ioctl uses the managed memory of a device that is unbound");
MODULE_LICENSE("GPL");
