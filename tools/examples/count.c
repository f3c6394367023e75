// SPDX-License-Identifier: GPL-2.0
/* Counts the interrupts that this thread takes while it spins for 100 ms. It is valid C and C++. */

#include <err.h>
#include <linux/genpmu.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int main(void)
{
	FILE *pmu = fopen("/sys/bus/event_source/devices/genpmu/type", "r");
	struct perf_event_attr attr;
	__u64 count;
	clock_t end;
	int counter;

	memset(&attr, 0, sizeof(attr));
	attr.size = sizeof(attr);
	if (!pmu || fscanf(pmu, "%u", &attr.type) != 1)
		errx(1, "genpmu is not loaded");
	fclose(pmu);

	/* With config zero, the pair in config2 names the event. */
	attr.config2 = GENPMU_CONFIG2(GENPMU_TYPE_INTERRUPT, GENPMU_INTERRUPTS);
	counter = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (counter < 0)
		err(1, "perf_event_open");

	end = clock() + CLOCKS_PER_SEC / 10;
	while (clock() < end)
		;
	if (read(counter, &count, sizeof(count)) != sizeof(count))
		err(1, "read");
	printf("%llu interrupts\n", count);
	return 0;
}
