// SPDX-License-Identifier: GPL-2.0
/* A UDP server overruns its buffer. Load this only in a virtual machine. */
#include <linux/module.h>
#include <linux/slab.h>
#include <net/udp_tunnel.h>

static bool fixed;
module_param(fixed, bool, 0);
MODULE_PARM_DESC(fixed, "Run the correct twin");

static struct socket *server;

static int receive(struct sock *sock, struct sk_buff *packet)
{
	unsigned int size = min(packet->len, 256U - fixed);
	char *line = kmalloc(256, GFP_ATOMIC);

	if (line && !skb_copy_bits(packet, 0, line, size))
		WRITE_ONCE(line[size], '\0');
	kfree(line);
	consume_skb(packet);
	return 0;
}

static int __init server_init(void)
{
	struct udp_port_cfg port = { .family = AF_INET, .local_udp_port = htons(7007) };
	int error = udp_sock_create(&init_net, &port, &server);

	if (error)
		return error;
	udp_sk(server->sk)->encap_type = 1;
	udp_sk(server->sk)->encap_rcv = receive;
	udp_encap_enable();
	return 0;
}

static void __exit server_exit(void)
{
	udp_encap_disable();
	WRITE_ONCE(udp_sk(server->sk)->encap_rcv, NULL);
	synchronize_net();
	sock_release(server);
}

module_init(server_init);
module_exit(server_exit);

MODULE_DESCRIPTION("A UDP server overruns its buffer by one byte");
MODULE_LICENSE("GPL");
