// SPDX-License-Identifier: GPL-2.0
/* A minimal file system on a block device: it mounts, and holds no files. */
#include <linux/fs.h>
#include <linux/fs_context.h>
#include <linux/module.h>

static int fill_super(struct super_block *sb, struct fs_context *fc)
{
	static const struct tree_descr no_files[] = { { "" } };

	return simple_fill_super(sb, 0x6b726967, no_files);
}

static int get_tree(struct fs_context *fc)
{
	return get_tree_bdev(fc, fill_super);
}

static int init_context(struct fs_context *fc)
{
	static const struct fs_context_operations operations = { .get_tree = get_tree };

	fc->ops = &operations;
	return 0;
}

static struct file_system_type emptyfs = {
	.owner = THIS_MODULE,
	.name = "emptyfs",
	.init_fs_context = init_context,
	.kill_sb = kill_block_super,
	.fs_flags = FS_REQUIRES_DEV,
};

static int __init emptyfs_init(void)
{
	return register_filesystem(&emptyfs);
}

static void __exit emptyfs_exit(void)
{
	unregister_filesystem(&emptyfs);
}

module_init(emptyfs_init);
module_exit(emptyfs_exit);
MODULE_DESCRIPTION("A file system for kernrig's own tests");
MODULE_LICENSE("GPL");
