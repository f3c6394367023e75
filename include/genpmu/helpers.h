/* SPDX-License-Identifier: GPL-2.0 */
/* bindgen's input: the kernel's headers, and wrappers for their inlines and macros. */
#ifndef GENPMU_HELPERS_H
#define GENPMU_HELPERS_H

#include <genpmu/irq.h>
#include <linux/cpuhotplug.h>
#include <linux/device.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/syscore_ops.h>
#include <linux/uaccess.h>
#include <asm/nmi.h>

#if !defined(CONFIG_X86_64) || !defined(CONFIG_SMP) || !defined(CONFIG_TRACEPOINTS)
#error genpmu needs an x86-64 kernel with CONFIG_SMP and CONFIG_TRACEPOINTS
#endif

/* kCFI checks the enum that an hrtimer's function returns, and a Rust module cannot declare one. */
struct genpmu_timer {
	struct hrtimer hrtimer;
	void (*expire)(struct genpmu_timer *timer);
};

/* bindgen cannot evaluate BIT(). */
enum { GENPMU_CAP_SOFTWARE = PERF_EV_CAP_SOFTWARE };

typedef int (*genpmu_cpuhp_fn)(unsigned int cpu, struct hlist_node *node);

int genpmu_cpuhp_setup(const char *name, genpmu_cpuhp_fn online, genpmu_cpuhp_fn offline);
void genpmu_timer_setup(struct genpmu_timer *timer);
void genpmu_timer_start(struct genpmu_timer *timer, u64 delay_ns);
void genpmu_init_delayed_work(struct delayed_work *work, work_func_t function);
bool genpmu_queue_delayed_work(struct delayed_work *work, unsigned int delay_ms);
void genpmu_queue_new_work(struct work_struct *work, work_func_t function);
bool genpmu_task_work_add(struct callback_head *work, void (*function)(struct callback_head *));
void genpmu_synchronize_rcu_tasks(void);
void genpmu_usleep(unsigned long us);
bool genpmu_try_module_get(struct module *module);
void genpmu_module_get(struct module *module);
void genpmu_module_put(struct module *module);
unsigned long genpmu_local_irq_save(void);
void genpmu_local_irq_restore(unsigned long flags);
bool genpmu_in_nmi(void);
bool genpmu_cpu_present(unsigned int cpu);
bool genpmu_cpu_isolated(unsigned int cpu);
bool genpmu_cpu_hybrid(void);
bool genpmu_may_surely_count(struct task_struct *task);
bool genpmu_syscall_has_cgroup_flag(void);
void genpmu_css_get(struct cgroup_subsys_state *css);

u64 genpmu_rdmsr(u32 msr);
void genpmu_wrmsr(u32 msr, u64 value);
int genpmu_rdmsr_safe(u32 msr, u64 *value);
int genpmu_wrmsr_safe(u32 msr, u64 value);
int genpmu_rdpmc_safe(u32 index, u32 *low, u32 *high);
unsigned long genpmu_read_cr4(void);
void genpmu_cpuid(u32 leaf, u32 subleaf, u32 *registers);

int genpmu_call_and_wait(unsigned int cpu, smp_call_func_t function, void *data);
bool genpmu_cpu_online(unsigned int cpu);
u32 genpmu_apic_id(unsigned int cpu);
u32 genpmu_logical_core_id(unsigned int cpu);
unsigned int genpmu_threads_per_core(void);
bool genpmu_irqs_disabled(void);

void *genpmu_alloc_percpu(size_t size, size_t align);
void genpmu_raw_spin_lock_init(raw_spinlock_t *lock);
unsigned long genpmu_raw_spin_lock_irqsave(raw_spinlock_t *lock);
void genpmu_raw_spin_unlock_irqrestore(raw_spinlock_t *lock, unsigned long flags);

void genpmu_sysfs_attr_init(struct attribute *attr);
int genpmu_sysfs_replace_file(struct kobject *kobj, const struct attribute *attr);
bool genpmu_ratelimit(void);
bool genpmu_may_count_cpu(void);

#endif
