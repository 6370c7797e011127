// SPDX-License-Identifier: GPL-2.0
/* Registers platform devices by name, as a board's code or its firmware would. */
#include <linux/module.h>
#include <linux/platform_device.h>

static char *platform[8];
static int count;
module_param_array(platform, charp, &count, 0);

/* There is no exit function: the devices stay for as long as the kernel runs. */
static int __init board_init(void)
{
	struct platform_device *devices[ARRAY_SIZE(platform)];
	int i, error;

	for (i = 0; i < count; i++) {
		devices[i] = platform_device_register_simple(platform[i], PLATFORM_DEVID_NONE,
							     NULL, 0);
		if (IS_ERR(devices[i]))
			goto unregister;
	}
	return 0;

unregister:
	error = PTR_ERR(devices[i]);
	while (i--)
		platform_device_unregister(devices[i]);
	return error;
}
module_init(board_init);

MODULE_DESCRIPTION("Registers platform devices for the drivers under test");
MODULE_LICENSE("GPL");
/* The kernel logs only the first out-of-tree taint, which should name the module under test. */
MODULE_INFO(intree, "Y");
