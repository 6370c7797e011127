// SPDX-License-Identifier: GPL-2.0
/*
 * Finds kernel memory that a driver has mapped to the user although it cannot be the driver's. The
 * kernel checks nothing in remap_pfn_range(), and KASAN does not see the user's accesses.
 */
#include <linux/fs.h>
#include <linux/kasan.h>
#include <linux/mm.h>

#include "tracker.h"

/* The last bad page. Only the process that runs a test's steps writes it. */
static struct {
	const char *what;
	unsigned long offset;
	void *handler;
} bad;

static bool is_poisoned(struct page *page)
{
#ifdef CONFIG_KASAN_GENERIC
	return *(s8 *)kasan_mem_to_shadow(page_address(page)) < 0;
#else
	return false;
#endif
}

/* Any other page may be the driver's, through a helper that the tracker does not see. */
static const char *foreign_use(struct page *page)
{
	if (PageSlab(compound_head(page)))
		return tracker_full || object_owns_page(page_address(page)) ? NULL : "slab";
	if (PageTable(page))
		return "table";
	return is_poisoned(page) || is_free_buddy_page(page) ? "free" : NULL;
}

static int check_page(pte_t *entry, unsigned long address, void *data)
{
	struct vm_area_struct *vma = data;
	pte_t pte = ptep_get(entry);
	struct page *page;

	if (!pte_present(pte) || !pfn_valid(pte_pfn(pte)))
		return 0;
	page = pfn_to_page(pte_pfn(pte));
	bad.what = PageReserved(page) ? NULL : foreign_use(page);
	bad.offset = address - vma->vm_start;
	bad.handler = vma->vm_file->f_op->mmap;
	return bad.what ? -ERANGE : 0;
}

/* apply_to_page_range() warns of a huge page. */
static bool maps_small_frames(struct vm_area_struct *vma)
{
	return vma->vm_file && (vma->vm_flags & (VM_PFNMAP | VM_MIXEDMAP)) &&
	       !(vma->vm_ops && vma->vm_ops->huge_fault);
}

/* Returns -ERANGE if the calling process has a bad page. */
int check_mappings(void)
{
	struct mm_struct *mm = current->mm;
	struct vm_area_struct *vma;
	int error = 0;

	mmap_read_lock(mm);
	for (vma = find_vma(mm, 0); vma && !error; vma = find_vma(mm, vma->vm_end))
		if (maps_small_frames(vma))
			error = apply_to_page_range(mm, vma->vm_start, vma->vm_end - vma->vm_start,
						    check_page, vma);
	mmap_read_unlock(mm);
	return error;
}

void show_mapping(struct seq_file *file)
{
	if (bad.what)
		seq_printf(file, "mapping %s %lu\n %pS\n\n", bad.what, bad.offset, bad.handler);
}
