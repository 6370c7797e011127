// SPDX-License-Identifier: GPL-2.0
/* A netlink command trusts an attribute's value. Load this only in a virtual machine. */
#include <linux/module.h>
#include <net/genetlink.h>

static bool fixed;
module_param(fixed, bool, 0);
MODULE_PARM_DESC(fixed, "Run the correct twin");

enum { ROUTE_NONE, ROUTE_NAME, ROUTE_SLOT, ROUTE_KEY };

static const struct nla_policy policy[] = {
	[ROUTE_NAME] = { .type = NLA_NUL_STRING },
	[ROUTE_SLOT] = { .type = NLA_U32 },
	[ROUTE_KEY] = { .type = NLA_U16 },
};

static atomic_t uses[8];

static int use_route(struct sk_buff *message, struct genl_info *info)
{
	struct nlattr **given = info->attrs;

	if (!given[ROUTE_NAME] || !given[ROUTE_SLOT] || !given[ROUTE_KEY])
		return -EINVAL;
	if (nla_get_u16(given[ROUTE_KEY]) != 0x4b59)
		return -EPERM;
	if (fixed && nla_get_u32(given[ROUTE_SLOT]) >= ARRAY_SIZE(uses))
		return -ERANGE;
	return uses[nla_get_u32(given[ROUTE_SLOT])].counter;
}

static const struct genl_ops commands[] = { { .cmd = 4, .doit = use_route } };

static struct genl_family family = {
	.name = "routes",
	.version = 1,
	.maxattr = ROUTE_KEY,
	.policy = policy,
	.module = THIS_MODULE,
	.ops = commands,
	.n_ops = ARRAY_SIZE(commands),
};

static int __init routes_init(void)
{
	return genl_register_family(&family);
}

static void __exit routes_exit(void)
{
	genl_unregister_family(&family);
}

module_init(routes_init);
module_exit(routes_exit);

MODULE_DESCRIPTION("A netlink command indexes an array with an attribute");
MODULE_LICENSE("GPL");
