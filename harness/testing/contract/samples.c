// SPDX-License-Identifier: MIT
#include <stdio.h>

int main(void)
{
	for (int value = 1; value <= 3; value++)
		printf("{\"metric\": \"count\", \"value\": %d}\n", value);
	return 0;
}
