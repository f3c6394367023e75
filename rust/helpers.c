// SPDX-License-Identifier: GPL-2.0
/* Wrappers for the kernel's inlines and macros, which Rust cannot call. */

#include <genpmu/helpers.h>
#include <linux/delay.h>
#include <linux/sched/isolation.h>
#include <linux/sched/task_stack.h>
#include <linux/task_work.h>
#include <linux/version.h>
#include <asm/cpuid/api.h>
#include <asm/syscall.h>

int genpmu_cpuhp_setup(const char *name, genpmu_cpuhp_fn online, genpmu_cpuhp_fn offline)
{
	return cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, name, online, offline);
}

static enum hrtimer_restart expire(struct hrtimer *hrtimer)
{
	struct genpmu_timer *timer = container_of(hrtimer, struct genpmu_timer, hrtimer);

	timer->expire(timer);
	return HRTIMER_NORESTART;
}

void genpmu_timer_setup(struct genpmu_timer *timer)
{
	hrtimer_setup(&timer->hrtimer, expire, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
}

/* The slack lets the timer share an interrupt that comes anyway. */
void genpmu_timer_start(struct genpmu_timer *timer, u64 delay_ns)
{
	hrtimer_start_range_ns(&timer->hrtimer, delay_ns, delay_ns / 8, HRTIMER_MODE_REL_PINNED_HARD);
}

void genpmu_init_delayed_work(struct delayed_work *work, work_func_t function)
{
	INIT_DELAYED_WORK(work, function);
}

bool genpmu_queue_delayed_work(struct delayed_work *work, unsigned int delay_ms)
{
	return queue_delayed_work(system_dfl_wq, work, msecs_to_jiffies(delay_ms));
}

void genpmu_queue_new_work(struct work_struct *work, work_func_t function)
{
	INIT_WORK(work, function);
	queue_work(system_dfl_wq, work);
}

bool genpmu_task_work_add(struct callback_head *work, void (*function)(struct callback_head *))
{
	init_task_work(work, function);
	return !(current->flags & PF_KTHREAD) && !task_work_add(current, work, TWA_RESUME);
}

void genpmu_synchronize_rcu_tasks(void)
{
	synchronize_rcu_tasks();
}

void genpmu_usleep(unsigned long us)
{
	usleep_range_idle(us, 2 * us);
}

/* These three are inlines without CONFIG_MODULE_UNLOAD. */
bool genpmu_try_module_get(struct module *module)
{
	return try_module_get(module);
}

void genpmu_module_get(struct module *module)
{
	__module_get(module);
}

void genpmu_module_put(struct module *module)
{
	module_put(module);
}

unsigned long genpmu_local_irq_save(void)
{
	unsigned long flags;

	local_irq_save(flags);
	return flags;
}

void genpmu_local_irq_restore(unsigned long flags)
{
	local_irq_restore(flags);
}

bool genpmu_in_nmi(void)
{
	return in_nmi();
}

bool genpmu_cpu_present(unsigned int cpu)
{
	return cpu_present(cpu);
}

bool genpmu_cpu_isolated(unsigned int cpu)
{
	return cpu_is_isolated(cpu) || !housekeeping_cpu(cpu, HK_TYPE_KERNEL_NOISE);
}

bool genpmu_cpu_hybrid(void)
{
	return boot_cpu_has(X86_FEATURE_HYBRID_CPU);
}

#define capable_quietly(capability) ns_capable_noaudit(&init_user_ns, capability)

bool genpmu_may_surely_count(struct task_struct *task)
{
	return same_thread_group(task, current) || capable_quietly(CAP_PERFMON) || capable_quietly(CAP_SYS_ADMIN);
}

bool genpmu_syscall_has_cgroup_flag(void)
{
	unsigned long arguments[6];

	syscall_get_arguments(current, current_pt_regs(), arguments);
	return arguments[4] & PERF_FLAG_PID_CGROUP;
}

void genpmu_css_get(struct cgroup_subsys_state *css)
{
	css_get(css);
}

u64 genpmu_rdmsr(u32 msr)
{
	u64 value;

	rdmsrq(msr, value);
	return value;
}

void genpmu_wrmsr(u32 msr, u64 value)
{
	wrmsrq(msr, value);
}

int genpmu_rdmsr_safe(u32 msr, u64 *value)
{
	return rdmsrq_safe(msr, value);
}

int genpmu_wrmsr_safe(u32 msr, u64 value)
{
	return wrmsrq_safe(msr, value);
}

/* The kernel has no RDPMC that survives a fault. */
int genpmu_rdpmc_safe(u32 index, u32 *low, u32 *high)
{
	int error = 0;

	asm volatile("1: rdpmc\n2:\n" _ASM_EXTABLE_TYPE_REG(1b, 2b, EX_TYPE_EFAULT_REG, %[error])
		     : "=a"(*low), "=d"(*high), [error] "+r"(error) : "c"(index));
	return error;
}

unsigned long genpmu_read_cr4(void)
{
	return __read_cr4();
}

void genpmu_cpuid(u32 leaf, u32 subleaf, u32 *registers)
{
	cpuid_count(leaf, subleaf, &registers[0], &registers[1], &registers[2], &registers[3]);
}

int genpmu_call_and_wait(unsigned int cpu, smp_call_func_t function, void *data)
{
	return smp_call_function_single(cpu, function, data, true);
}

bool genpmu_cpu_online(unsigned int cpu)
{
	return cpu_online(cpu);
}

u32 genpmu_apic_id(unsigned int cpu)
{
	return cpu_data(cpu).topo.initial_apicid;
}

u32 genpmu_logical_core_id(unsigned int cpu)
{
	return topology_logical_core_id(cpu);
}

unsigned int genpmu_threads_per_core(void)
{
	return __max_threads_per_core;
}

bool genpmu_irqs_disabled(void)
{
	return irqs_disabled();
}

void *genpmu_alloc_percpu(size_t size, size_t align)
{
	return (void *)(unsigned long)__alloc_percpu(size, align);
}

void genpmu_raw_spin_lock_init(raw_spinlock_t *lock)
{
	raw_spin_lock_init(lock);
}

unsigned long genpmu_raw_spin_lock_irqsave(raw_spinlock_t *lock)
{
	unsigned long flags;

	raw_spin_lock_irqsave(lock, flags);
	return flags;
}

void genpmu_raw_spin_unlock_irqrestore(raw_spinlock_t *lock, unsigned long flags)
{
	raw_spin_unlock_irqrestore(lock, flags);
}

void genpmu_sysfs_attr_init(struct attribute *attr)
{
	sysfs_attr_init(attr);
}

int genpmu_sysfs_replace_file(struct kobject *kobj, const struct attribute *attr)
{
	sysfs_remove_file(kobj, attr);
	return sysfs_create_file(kobj, attr);
}

bool genpmu_ratelimit(void)
{
	static DEFINE_RATELIMIT_STATE(state, DEFAULT_RATELIMIT_INTERVAL, DEFAULT_RATELIMIT_BURST);

	return ___ratelimit(&state, KBUILD_MODNAME);
}

/* The one difference in C between the supported kernels: 7.2 keeps perf_event_paranoid from modules. */
bool genpmu_may_count_cpu(void)
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(7, 3, 0)
	return !perf_allow_cpu();
#else
	return perfmon_capable();
#endif
}
