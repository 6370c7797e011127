// SPDX-License-Identifier: GPL-2.0
/* kxo: two AIs play tic-tac-toe in the kernel. This file loads and unloads it. */
#include <linux/cdev.h>
#include <linux/device.h>
#include <linux/module.h>

#include "device.h"
#include "feed.h"
#include "match.h"

/* class_create() changed its arguments in 6.4; class_register() fits all. */
static struct class kxo_class = {
	.name = "kxo",
};

static struct cdev kxo_cdev;
static dev_t first_node;

static int __init add_node(enum kxo_protocol protocol, const char *name,
			   const struct attribute_group **groups)
{
	return PTR_ERR_OR_ZERO(device_create_with_groups(&kxo_class, NULL, first_node + protocol,
							 NULL, groups, "%s", name));
}

static int __init kxo_init(void)
{
	int err;

	err = kxo_match_init();
	if (err)
		return err;
	err = alloc_chrdev_region(&first_node, 0, KXO_PROTOCOLS, "kxo");
	if (err)
		goto exit_match;
	err = class_register(&kxo_class);
	if (err)
		goto free_region;
	err = add_node(KXO_CLASSIC, "kxo", kxo_groups);
	if (err)
		goto remove_class;
	err = add_node(KXO_COMPACT, "kxo-moves", NULL);
	if (err)
		goto remove_classic;

	/* Last, since a load that fails cannot take back a file that is open. */
	cdev_init(&kxo_cdev, &kxo_fops);
	kxo_cdev.owner = kxo_fops.owner;
	err = cdev_add(&kxo_cdev, first_node, KXO_PROTOCOLS);
	if (err)
		goto remove_compact;
	return 0;

remove_compact:
	device_destroy(&kxo_class, first_node + KXO_COMPACT);
remove_classic:
	device_destroy(&kxo_class, first_node + KXO_CLASSIC);
remove_class:
	class_unregister(&kxo_class);
free_region:
	unregister_chrdev_region(first_node, KXO_PROTOCOLS);
exit_match:
	kxo_match_exit();
	return err;
}

/* An open file pins the module, so no match is running here. */
static void __exit kxo_exit(void)
{
	cdev_del(&kxo_cdev);
	device_destroy(&kxo_class, first_node + KXO_COMPACT);
	device_destroy(&kxo_class, first_node + KXO_CLASSIC);
	class_unregister(&kxo_class);
	unregister_chrdev_region(first_node, KXO_PROTOCOLS);
	kxo_match_exit();
}

module_init(kxo_init);
module_exit(kxo_exit);

MODULE_DESCRIPTION("Tic-tac-toe between two AIs, as a lesson in deferred work");
MODULE_LICENSE("GPL");
