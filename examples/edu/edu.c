// SPDX-License-Identifier: GPL-2.0
/*
 * A driver for QEMU's "edu" PCI device. It adds two files to the device's
 * folder in sysfs:
 *
 * factorial  A write starts the computation, and waits for its interrupt. A
 *            read returns the result.
 * message    A write copies text into the device's memory by DMA, and a read
 *            copies it back.
 */
#include <linux/completion.h>
#include <linux/dma-mapping.h>
#include <linux/interrupt.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/pci.h>

#define EDU_FACTORIAL		0x08
#define EDU_STATUS		0x20
#define  EDU_STATUS_RAISE_IRQ	BIT(7)
#define EDU_IRQ_STATUS		0x24
#define EDU_IRQ_ACK		0x64
#define EDU_DMA_SOURCE		0x80
#define EDU_DMA_DESTINATION	0x88
#define EDU_DMA_COUNT		0x90
#define EDU_DMA_COMMAND		0x98
#define  EDU_DMA_START		BIT(0)
#define  EDU_DMA_TO_RAM		BIT(1)
#define  EDU_DMA_RAISE_IRQ	BIT(2)

/* The address of the device's own memory, as its DMA engine sees it. */
#define EDU_MEMORY		0x40000
#define EDU_DMA_BITS		28
#define EDU_MESSAGE_SIZE	256

struct edu {
	void __iomem *regs;
	struct completion done;
	/* lock allows one command at a time, and guards length. */
	struct mutex lock;
	size_t length;
};

static irqreturn_t edu_interrupt(int irq, void *data)
{
	struct edu *edu = data;
	u32 causes = ioread32(edu->regs + EDU_IRQ_STATUS);

	if (!causes)
		return IRQ_NONE;
	iowrite32(causes, edu->regs + EDU_IRQ_ACK);
	complete(&edu->done);
	return IRQ_HANDLED;
}

/* Copies @length bytes to or from the device. The caller holds the lock. */
static int edu_transfer(struct device *dev, void *buffer, size_t length,
			enum dma_data_direction direction)
{
	struct edu *edu = dev_get_drvdata(dev);
	bool to_ram = direction == DMA_FROM_DEVICE;
	dma_addr_t ram = dma_map_single(dev, buffer, length, direction);

	if (dma_mapping_error(dev, ram))
		return -ENOMEM;
	iowrite32(to_ram ? EDU_MEMORY : ram, edu->regs + EDU_DMA_SOURCE);
	iowrite32(to_ram ? ram : EDU_MEMORY, edu->regs + EDU_DMA_DESTINATION);
	iowrite32(length, edu->regs + EDU_DMA_COUNT);
	iowrite32(EDU_DMA_START | EDU_DMA_RAISE_IRQ | (to_ram ? EDU_DMA_TO_RAM : 0),
		  edu->regs + EDU_DMA_COMMAND);
	wait_for_completion(&edu->done);
	dma_unmap_single(dev, ram, length, direction);
	return 0;
}

static ssize_t factorial_show(struct device *dev, struct device_attribute *attr,
			      char *page)
{
	struct edu *edu = dev_get_drvdata(dev);
	u32 result;

	mutex_lock(&edu->lock);
	result = ioread32(edu->regs + EDU_FACTORIAL);
	mutex_unlock(&edu->lock);
	return sysfs_emit(page, "%u\n", result);
}

static ssize_t factorial_store(struct device *dev, struct device_attribute *attr,
			       const char *text, size_t count)
{
	struct edu *edu = dev_get_drvdata(dev);
	u32 n;
	int err = kstrtou32(text, 0, &n);

	if (err)
		return err;
	/* 13! does not fit in the register. */
	if (n > 12)
		return -ERANGE;
	mutex_lock(&edu->lock);
	iowrite32(n, edu->regs + EDU_FACTORIAL);
	wait_for_completion(&edu->done);
	mutex_unlock(&edu->lock);
	return count;
}
static DEVICE_ATTR_RW(factorial);

static ssize_t message_show(struct device *dev, struct device_attribute *attr,
			    char *page)
{
	struct edu *edu = dev_get_drvdata(dev);
	char *buffer = kzalloc(EDU_MESSAGE_SIZE + 1, GFP_KERNEL);
	ssize_t ret = 0;

	if (!buffer)
		return -ENOMEM;
	mutex_lock(&edu->lock);
	if (edu->length)
		ret = edu_transfer(dev, buffer, edu->length, DMA_FROM_DEVICE);
	mutex_unlock(&edu->lock);
	if (!ret)
		ret = sysfs_emit(page, "%s", buffer);
	kfree(buffer);
	return ret;
}

static ssize_t message_store(struct device *dev, struct device_attribute *attr,
			     const char *text, size_t count)
{
	struct edu *edu = dev_get_drvdata(dev);
	char *buffer;
	int err;

	if (count > EDU_MESSAGE_SIZE)
		return -EMSGSIZE;
	buffer = kmemdup(text, count, GFP_KERNEL);
	if (!buffer)
		return -ENOMEM;
	mutex_lock(&edu->lock);
	err = edu_transfer(dev, buffer, count, DMA_TO_DEVICE);
	if (!err)
		edu->length = count;
	mutex_unlock(&edu->lock);
	kfree(buffer);
	return err ?: count;
}
static DEVICE_ATTR_RW(message);

static struct attribute *edu_attrs[] = {
	&dev_attr_factorial.attr,
	&dev_attr_message.attr,
	NULL
};
ATTRIBUTE_GROUPS(edu);

static int edu_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct edu *edu = devm_kzalloc(&pdev->dev, sizeof(*edu), GFP_KERNEL);
	int err;

	if (!edu)
		return -ENOMEM;
	init_completion(&edu->done);
	mutex_init(&edu->lock);
	pci_set_drvdata(pdev, edu);

	err = dma_set_mask_and_coherent(&pdev->dev, DMA_BIT_MASK(EDU_DMA_BITS));
	if (err)
		return dev_err_probe(&pdev->dev, err, "cannot use 28-bit DMA\n");
	err = pci_enable_device(pdev);
	if (err)
		return err;
	err = pci_request_regions(pdev, KBUILD_MODNAME);
	if (err)
		goto disable;
	edu->regs = pci_iomap(pdev, 0, 0);
	if (!edu->regs) {
		err = -ENOMEM;
		goto release;
	}
	pci_set_master(pdev);
	err = pci_alloc_irq_vectors(pdev, 1, 1, PCI_IRQ_ALL_TYPES);
	if (err < 0)
		goto unmap;
	err = request_irq(pci_irq_vector(pdev, 0), edu_interrupt, IRQF_SHARED,
			  KBUILD_MODNAME, edu);
	if (err)
		goto free_vectors;
	iowrite32(EDU_STATUS_RAISE_IRQ, edu->regs + EDU_STATUS);
	return 0;

free_vectors:
	pci_free_irq_vectors(pdev);
unmap:
	pci_iounmap(pdev, edu->regs);
release:
	pci_release_regions(pdev);
disable:
	pci_disable_device(pdev);
	return err;
}

/* The driver core has removed the files by now, so no command is under way. */
static void edu_remove(struct pci_dev *pdev)
{
	struct edu *edu = pci_get_drvdata(pdev);

	free_irq(pci_irq_vector(pdev, 0), edu);
	pci_free_irq_vectors(pdev);
	pci_iounmap(pdev, edu->regs);
	pci_release_regions(pdev);
	pci_disable_device(pdev);
}

static const struct pci_device_id edu_ids[] = {
	{ PCI_DEVICE(0x1234, 0x11e8) },
	{ }
};
MODULE_DEVICE_TABLE(pci, edu_ids);

static struct pci_driver edu_driver = {
	.name = KBUILD_MODNAME,
	.id_table = edu_ids,
	.probe = edu_probe,
	.remove = edu_remove,
	.dev_groups = edu_groups,
};
module_pci_driver(edu_driver);

MODULE_DESCRIPTION("A driver for QEMU's edu device, with an interrupt and DMA");
MODULE_LICENSE("GPL");
