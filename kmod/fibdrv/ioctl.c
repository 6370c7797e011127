// SPDX-License-Identifier: GPL-2.0
/*
 * A file's own settings, and the arithmetic on operands of the caller's choice.
 * Fibonacci numbers look random, so they alone would never exercise a carry
 * that runs through every limb.
 */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "big.h"
#include "driver.h"

static long get_settings(struct fib_file *ff, void __user *arg)
{
	struct fib_settings settings = fib_file_settings(ff);

	return copy_to_user(arg, &settings, sizeof(settings)) ? -EFAULT : 0;
}

static long set_settings(struct fib_file *ff, void __user *arg)
{
	struct fib_settings settings;

	if (copy_from_user(&settings, arg, sizeof(settings)))
		return -EFAULT;
	if (!fib_settings_valid(&settings))
		return -EINVAL;

	mutex_lock(&ff->lock);
	ff->settings = settings;
	mutex_unlock(&ff->lock);
	return 0;
}

static long timed_k(struct fib_file *ff)
{
	long k;

	mutex_lock(&ff->lock);
	k = ff->timed_k;
	mutex_unlock(&ff->lock);
	return k == FIB_NO_K ? -ENODATA : k;
}

/* The caller frees the result, also when @c has failed. */
static u64 *operand_from_user(struct calc *c, u64 address, u64 n)
{
	u64 *limbs;

	if (!n || n > FIB_MAX_LIMBS)
		calc_fail(c, n ? -ERANGE : -EINVAL);
	limbs = calc_alloc(c, n, sizeof(u64));
	if (limbs && copy_from_user(limbs, u64_to_user_ptr(address), n * sizeof(u64)))
		calc_fail(c, -EFAULT);
	return limbs;
}

static long multiply(struct fib_file *ff, void __user *arg)
{
	struct calc c = { .settings = fib_file_settings(ff) };
	struct fib_multiply m;
	u64 *a, *b, *product;
	ktime_t start;
	size_t size;
	long ret;

	if (copy_from_user(&m, arg, sizeof(m)))
		return -EFAULT;

	a = operand_from_user(&c, m.a, m.a_limbs);
	/* A square stays a square, for which there is a shorter way. */
	if (m.a == m.b && m.a_limbs == m.b_limbs)
		b = a;
	else
		b = operand_from_user(&c, m.b, m.b_limbs);
	product = calc_alloc(&c, m.a_limbs + m.b_limbs, sizeof(u64));

	start = ktime_get();
	limbs_mul(&c, product, a, m.a_limbs, b, m.b_limbs);
	ret = c.err;
	if (ret)
		goto out;
	fib_file_timed(ff, FIB_NO_K, start);

	size = (m.a_limbs + m.b_limbs) * sizeof(u64);
	ret = copy_to_user(u64_to_user_ptr(m.product), product, size) ? -EFAULT : size;
out:
	kvfree(product);
	if (b != a)
		kvfree(b);
	kvfree(a);
	return ret;
}

static long decimal(struct fib_file *ff, void __user *arg)
{
	struct calc c = { .settings = fib_file_settings(ff) };
	struct fib_decimal d;
	struct big a = {};
	ktime_t start;
	char *digits;
	size_t size;
	long ret;

	if (copy_from_user(&d, arg, sizeof(d)))
		return -EFAULT;

	a.limb = operand_from_user(&c, d.a, d.a_limbs);
	if (!c.err)
		a.len = limbs_significant(a.limb, d.a_limbs);

	start = ktime_get();
	digits = big_to_decimal(&c, &a, &size);
	ret = c.err;
	if (ret)
		goto out;
	fib_file_timed(ff, FIB_NO_K, start);

	if (size > d.size)
		ret = -EOVERFLOW;
	else
		ret = copy_to_user(u64_to_user_ptr(d.digits), digits, size) ? -EFAULT : size;
out:
	kvfree(digits);
	big_free(&a);
	return ret;
}

long fib_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct fib_file *ff = file->private_data;
	void __user *user = (void __user *)arg;

	switch (cmd) {
	case FIB_IOC_GET:
		return get_settings(ff, user);
	case FIB_IOC_SET:
		return set_settings(ff, user);
	case FIB_IOC_TIMED_K:
		return timed_k(ff);
	case FIB_IOC_MULTIPLY:
		return multiply(ff, user);
	case FIB_IOC_DECIMAL:
		return decimal(ff, user);
	default:
		return -ENOTTY;
	}
}
