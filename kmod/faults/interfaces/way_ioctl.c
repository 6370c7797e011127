// SPDX-License-Identifier: GPL-2.0
/* Three defects behind ioctls with structures. Load this only in a virtual machine. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

static bool fixed;
module_param(fixed, bool, 0);
MODULE_PARM_DESC(fixed, "Run the correct twin");

#define MAGIC		0x51c0ffee
#define FIRST_HANDLE	0x7300
#define NR_BLOBS	4
#define BLOB_SIZE	32

struct create { u32 magic, handle; };
struct fill { u32 handle, size; u64 bytes; };
struct status { u8 version; u64 count; };

#define BLOB_CREATE	_IOWR('b', 1, struct create)
#define BLOB_FILL	_IOW('b', 2, struct fill)
#define BLOB_DESTROY	_IO('b', 3)
#define BLOB_STATUS	_IOR('b', 4, struct status)

/* Guards the blobs of every file. */
static DEFINE_MUTEX(lock);

struct blobs {
	char *blob[NR_BLOBS];
	u32 handle[NR_BLOBS];
	unsigned int count;
};

static char **find(struct blobs *blobs, u32 handle)
{
	unsigned int i;

	for (i = 0; i < blobs->count; i++)
		if (blobs->handle[i] == handle && blobs->blob[i])
			return &blobs->blob[i];
	return NULL;
}

static long create(struct blobs *blobs, struct create __user *arg)
{
	static u32 next_handle = FIRST_HANDLE;
	struct create request;

	if (copy_from_user(&request, arg, sizeof(request)))
		return -EFAULT;
	if (request.magic != MAGIC || blobs->count == NR_BLOBS)
		return -EINVAL;
	blobs->blob[blobs->count] = kzalloc(BLOB_SIZE, GFP_KERNEL);
	blobs->handle[blobs->count++] = ++next_handle;
	return put_user(next_handle, &arg->handle);
}

static long fill(struct blobs *blobs, struct fill __user *arg)
{
	struct fill request;
	char **blob, *staged;

	if (copy_from_user(&request, arg, sizeof(request)))
		return -EFAULT;
	blob = find(blobs, request.handle);
	if (!blob || request.size > BLOB_SIZE - fixed)
		return -EINVAL;
	staged = memdup_user(u64_to_user_ptr(request.bytes), request.size);
	if (IS_ERR(staged))
		return PTR_ERR(staged);
	memcpy(*blob, staged, request.size);
	(*blob)[request.size] = '\0';
	kfree(staged);
	return 0;
}

static long destroy(struct blobs *blobs, u32 handle)
{
	char **blob = find(blobs, handle);

	if (!blob)
		return -ENOENT;
	if (fixed)
		kfree(*blob);
	*blob = NULL;
	return 0;
}

static noinline long status(struct blobs *blobs, struct status __user *arg)
{
	struct status answer;

	if (fixed)
		memset(&answer, 0, sizeof(answer));
	answer.version = 1;
	answer.count = blobs->count;
	return copy_to_user(arg, &answer, sizeof(answer)) ? -EFAULT : 0;
}

static long blobs_ioctl(struct file *file, unsigned int request, unsigned long arg)
{
	long result = -ENOTTY;

	if (_IOC_TYPE(request) != 'b' || _IOC_NR(request) > _IOC_NR(BLOB_STATUS))
		return result;
	mutex_lock(&lock);
	if (request == BLOB_CREATE)
		result = create(file->private_data, (void __user *)arg);
	else if (request == BLOB_FILL)
		result = fill(file->private_data, (void __user *)arg);
	else if (request == BLOB_DESTROY)
		result = destroy(file->private_data, arg);
	else if (request == BLOB_STATUS)
		result = status(file->private_data, (void __user *)arg);
	mutex_unlock(&lock);
	return result;
}

static int blobs_open(struct inode *inode, struct file *file)
{
	file->private_data = kzalloc(sizeof(struct blobs), GFP_KERNEL);
	return file->private_data ? 0 : -ENOMEM;
}

static int blobs_release(struct inode *inode, struct file *file)
{
	struct blobs *blobs = file->private_data;

	while (blobs->count--)
		kfree(blobs->blob[blobs->count]);
	kfree(blobs);
	return 0;
}

static const struct file_operations fops = {
	.owner = THIS_MODULE,
	.open = blobs_open,
	.release = blobs_release,
	.unlocked_ioctl = blobs_ioctl,
};

static struct miscdevice node = { .minor = MISC_DYNAMIC_MINOR, .name = "blobs", .fops = &fops };
module_misc_device(node);

MODULE_DESCRIPTION("An overflow, a leak and uninitialized padding behind ioctls");
MODULE_LICENSE("GPL");
