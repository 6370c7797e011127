// SPDX-License-Identifier: GPL-2.0
/* A network device uses a packet that it has freed. Load this only in a virtual machine. */
#include <linux/etherdevice.h>
#include <linux/module.h>

static bool fixed;
module_param(fixed, bool, 0);
MODULE_PARM_DESC(fixed, "Run the correct twin");

static struct net_device *sink;

static netdev_tx_t sink_send(struct sk_buff *packet, struct net_device *device)
{
	if (fixed)
		device->stats.tx_bytes += READ_ONCE(packet->len);
	consume_skb(packet);
	if (!fixed)
		device->stats.tx_bytes += packet->len;
	return NETDEV_TX_OK;
}

static const struct net_device_ops operations = { .ndo_start_xmit = sink_send };

static int __init sink_init(void)
{
	int error;

	sink = alloc_netdev(0, "sink%d", NET_NAME_ENUM, ether_setup);
	if (!sink)
		return -ENOMEM;
	sink->netdev_ops = &operations;
	eth_hw_addr_random(sink);
	error = register_netdev(sink);
	if (error)
		free_netdev(sink);
	return error;
}

static void __exit sink_exit(void)
{
	unregister_netdev(sink);
	free_netdev(sink);
}

module_init(sink_init);
module_exit(sink_exit);

MODULE_DESCRIPTION("A network device counts a packet after freeing it");
MODULE_LICENSE("GPL");
