// SPDX-License-Identifier: GPL-2.0-only
/* A KUnit suite that passes, fails or crashes, as its parameters say. */
#include <kunit/test.h>
#include <linux/module.h>

static int wrong;
module_param(wrong, int, 0444);
MODULE_PARM_DESC(wrong, "the width whose case fails");

static bool crash;
module_param(crash, bool, 0444);
MODULE_PARM_DESC(crash, "panic in the last case");

static const int widths[] = { 8, 16 };

static void describe_width(const int *width, char *text)
{
	snprintf(text, KUNIT_PARAM_DESC_SIZE, "%d bits", *width);
}

KUNIT_ARRAY_PARAM(width, widths, describe_width);

static void by_width(struct kunit *test)
{
	const int *width = test->param_value;

	KUNIT_EXPECT_NE(test, *width, wrong);
}

static void divides(struct kunit *test)
{
	kunit_skip(test, "no divider");
}

static void adds(struct kunit *test)
{
	if (crash)
		panic("asked to");
	KUNIT_EXPECT_EQ(test, widths[0] + widths[0], widths[1]);
}

static struct kunit_case sums_cases[] = {
	KUNIT_CASE_PARAM(by_width, width_gen_params),
	KUNIT_CASE(divides),
	KUNIT_CASE(adds),
	{}
};

static struct kunit_suite sums_suite = {
	.name = "sums",
	.test_cases = sums_cases,
};

kunit_test_suite(sums_suite);

MODULE_DESCRIPTION("A KUnit suite for kernrig's own tests");
MODULE_LICENSE("GPL");
