// SPDX-License-Identifier: GPL-2.0
/* The switches in kxo_state, and the counts in stats/. */
#include <linux/device.h>

#include "device.h"
#include "match.h"

static ssize_t kxo_state_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct kxo_control control = kxo_match_control();

	return sysfs_emit(buf, "%d %d %d\n", control.display, control.resume, control.end);
}

static bool is_switch(char c)
{
	return c == '0' || c == '1';
}

/* Only what a read could give is valid, with or without its newline. */
static bool is_state(const char *text, size_t size)
{
	if (size != 5 && !(size == 6 && text[5] == '\n'))
		return false;
	return is_switch(text[0]) && text[1] == ' ' &&
	       is_switch(text[2]) && text[3] == ' ' && is_switch(text[4]);
}

static ssize_t kxo_state_store(struct device *dev, struct device_attribute *attr,
			       const char *buf, size_t count)
{
	if (!is_state(buf, count))
		return -EINVAL;

	kxo_match_set_control((struct kxo_control){
		.display = buf[0] == '1',
		.resume = buf[2] == '1',
		.end = buf[4] == '1',
	});
	return count;
}
static DEVICE_ATTR_RW(kxo_state);

static struct attribute *control_attrs[] = {
	&dev_attr_kxo_state.attr,
	NULL
};

static const struct attribute_group control_group = {
	.attrs = control_attrs,
};

#define STAT_ATTR(name, member)							\
static ssize_t name##_show(struct device *dev, struct device_attribute *attr,	\
			   char *buf)						\
{										\
	return sysfs_emit(buf, "%llu\n", kxo_match_stats().member);		\
}										\
static DEVICE_ATTR_RO(name)

STAT_ATTR(moves, moves);
STAT_ATTR(o_wins, results[KXO_O_WINS]);
STAT_ATTR(x_wins, results[KXO_X_WINS]);
STAT_ATTR(draws, results[KXO_DRAW]);
STAT_ATTR(overflows, overflows);

static struct attribute *stats_attrs[] = {
	&dev_attr_moves.attr,
	&dev_attr_o_wins.attr,
	&dev_attr_x_wins.attr,
	&dev_attr_draws.attr,
	&dev_attr_overflows.attr,
	NULL
};

static const struct attribute_group stats_group = {
	.name = "stats",
	.attrs = stats_attrs,
};

const struct attribute_group *kxo_groups[] = {
	&control_group,
	&stats_group,
	NULL
};
