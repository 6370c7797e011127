// SPDX-License-Identifier: GPL-2.0
/* A mount option leaks when it is parsed. Load this only in a virtual machine. */
#include <linux/fs.h>
#include <linux/fs_context.h>
#include <linux/module.h>
#include <linux/slab.h>

static bool fixed;
module_param(fixed, bool, 0);
MODULE_PARM_DESC(fixed, "Run the correct twin");

static int shelf_fill(struct super_block *super, struct fs_context *context)
{
	static const struct tree_descr no_files[] = { { "" } };

	return simple_fill_super(super, 0x7368656c, no_files);
}

static int shelf_parse(struct fs_context *context, struct fs_parameter *parameter)
{
	char *label;

	if (strcmp(parameter->key, "label"))
		return -ENOPARAM;
	label = kzalloc(16, GFP_KERNEL);
	if (!label)
		return -ENOMEM;
	if (fixed)
		kfree(context->fs_private);
	context->fs_private = label;
	return 0;
}

static int shelf_get_tree(struct fs_context *context)
{
	return get_tree_nodev(context, shelf_fill);
}

static void shelf_free(struct fs_context *context)
{
	if (fixed)
		kfree(context->fs_private);
}

static const struct fs_context_operations context_ops = {
	.parse_param = shelf_parse,
	.get_tree = shelf_get_tree,
	.free = shelf_free,
};

static int shelf_context(struct fs_context *context)
{
	context->ops = &context_ops;
	return 0;
}

static struct file_system_type type = {
	.owner = THIS_MODULE,
	.name = "shelf",
	.init_fs_context = shelf_context,
	.kill_sb = kill_anon_super,
};

static int __init shelf_init(void)
{
	return register_filesystem(&type);
}

static void __exit shelf_exit(void)
{
	unregister_filesystem(&type);
}

module_init(shelf_init);
module_exit(shelf_exit);

MODULE_DESCRIPTION("A mount option leaks");
MODULE_LICENSE("GPL");
