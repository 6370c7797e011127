// SPDX-License-Identifier: GPL-2.0
/*
 * Binds to QEMU's e1000e and usb-serial, for which the kernel has drivers too,
 * and does nothing with them.
 */
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/usb.h>

static int claimer_pci_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	return 0;
}

static const struct pci_device_id claimer_pci_ids[] = {
	{ PCI_DEVICE(PCI_VENDOR_ID_INTEL, 0x10d3) },
	{ }
};
MODULE_DEVICE_TABLE(pci, claimer_pci_ids);

static struct pci_driver claimer_pci = {
	.name = KBUILD_MODNAME,
	.id_table = claimer_pci_ids,
	.probe = claimer_pci_probe,
};

static int claimer_usb_probe(struct usb_interface *intf, const struct usb_device_id *id)
{
	return 0;
}

static void claimer_usb_disconnect(struct usb_interface *intf)
{
}

static const struct usb_device_id claimer_usb_ids[] = {
	{ USB_DEVICE(0x0403, 0x6001) },
	{ }
};
MODULE_DEVICE_TABLE(usb, claimer_usb_ids);

static struct usb_driver claimer_usb = {
	.name = KBUILD_MODNAME,
	.id_table = claimer_usb_ids,
	.probe = claimer_usb_probe,
	.disconnect = claimer_usb_disconnect,
};

static int __init claimer_init(void)
{
	int err = pci_register_driver(&claimer_pci);

	if (err)
		return err;
	err = usb_register(&claimer_usb);
	if (err)
		pci_unregister_driver(&claimer_pci);
	return err;
}
module_init(claimer_init);

static void __exit claimer_exit(void)
{
	usb_deregister(&claimer_usb);
	pci_unregister_driver(&claimer_pci);
}
module_exit(claimer_exit);

MODULE_DESCRIPTION("Takes devices that the kernel has drivers for");
MODULE_LICENSE("GPL");
