// SPDX-License-Identifier: GPL-2.0

//! Samples of the software events.

use super::permissions::as_nobody;
use crate::{
    check::{refused, undisturbed, within},
    guest::{software, Guest, DEFAULT},
    irq::{is_probed, Neighbour},
    irq_source::*,
};
use anyhow::{ensure, Context, Result};
use harness::{
    abi,
    sysfs::{self, Setting, PARANOID},
    task::Child,
    Event, Target,
};
use nix::errno::Errno;
use perf_event::{data::Record, events::Software, Builder, Sampler};
use std::{
    arch::asm,
    ops::Range,
    time::{Duration, Instant},
};

crate::tests! {
    timer_samples_split_as_the_time_does: DEFAULT, is_probed;
    a_time_sample_weighs_its_duration: DEFAULT, is_probed;
    periods_are_kept: DEFAULT, is_probed;
    a_frequency_is_approached: DEFAULT, is_probed;
    kernel_samples_name_the_interrupted_code: DEFAULT, is_probed;
    a_flood_is_throttled: DEFAULT, is_probed;
    groups_and_children_are_sampled: DEFAULT, is_probed;
    wake_ups_do_not_feed_on_themselves: DEFAULT, is_probed;
    users_see_nothing_of_the_kernel: DEFAULT, is_probed;
}

const COUNT: u64 = 12;
const KERNEL: u64 = 1 << 63;

/// The values of `GENPMU_SOURCE_*`, and of `GENPMU_SAMPLE_*`.
const TIMER: u16 = 0;
const DEVICE: u16 = 2;
const SOFTIRQ: u16 = 5;
const CONTINUED: u16 = 1;
const DISPATCHED: u16 = 2;

#[derive(Debug)]
struct Sample {
    ip: u64,
    pid: u32,
    period: u64,
    chain: Vec<u64>,
    group: Vec<u64>,
    /// The source, the flags and the number of `struct genpmu_sample`.
    origin: (u16, u16, u32),
    duration: u64,
}

/// An event with a ring buffer, on this task and its CPU.
struct Recorder(Sampler);

/// `TERMS:MODIFIERS`, with a sample for each `period`.
fn every(period: u64, name: &str) -> Result<Event> {
    let (terms, modifiers) = name.split_once(':').unwrap_or((name, ""));
    let fields =
        abi::PERF_SAMPLE_IP | abi::PERF_SAMPLE_TID | abi::PERF_SAMPLE_PERIOD | abi::PERF_SAMPLE_RAW;
    Ok(software(terms, modifiers)?.with(|attr| {
        attr.sample_period = period;
        attr.sample_type = fields.into();
    }))
}

fn with_chains(event: Event) -> Event {
    event.with(|attr| {
        attr.sample_type |= u64::from(abi::PERF_SAMPLE_CALLCHAIN);
        attr.set_exclude_callchain_kernel(attr.exclude_kernel());
    })
}

fn builder(event: &Event, cpu: usize) -> Builder<'static> {
    let mut builder = Builder::new(Software::DUMMY);
    *builder.attrs_mut() = event.attr;
    builder.one_cpu(cpu);
    builder
}

impl Recorder {
    fn start(event: &Event, cpu: usize) -> Result<Self> {
        let counter = builder(event, cpu)
            .enabled(false)
            .build()
            .with_context(|| format!("opening {}", event.name))?;
        let mut sampler = counter.sampled(128 << 10)?;
        sampler.enable()?;
        Ok(Self(sampler))
    }

    /// The samples so far, and how often the event was throttled and unthrottled.
    fn drain(&mut self) -> Result<(Vec<Sample>, [u64; 2])> {
        let (mut samples, mut throttles) = (Vec::new(), [0; 2]);
        while let Some(record) = self.0.next_record() {
            match record.parse_record()? {
                Record::Sample(sample) => {
                    let raw = sample.raw().context("no raw data")?;
                    ensure!(raw.len() == 20, "the raw data has {} bytes", raw.len());
                    let word =
                        |at: usize| u32::from_ne_bytes([0, 1, 2, 3].map(|byte| raw[at + byte]));
                    samples.push(Sample {
                        ip: sample.ip().context("no IP")?,
                        pid: sample.pid().context("no PID")?,
                        period: sample.period().unwrap_or(0),
                        chain: sample.callchain().unwrap_or_default().to_vec(),
                        group: sample
                            .values()
                            .iter()
                            .flat_map(|group| group.entries())
                            .map(|entry| entry.value())
                            .collect(),
                        origin: (word(8) as u16, (word(8) >> 16) as u16, word(12)),
                        duration: word(16).into(),
                    });
                }
                Record::Throttle(_) => throttles[0] += 1,
                Record::Unthrottle(_) => throttles[1] += 1,
                other => anyhow::bail!("an unexpected record: {other:?}"),
            }
        }
        Ok((samples, throttles))
    }

    fn samples(&mut self) -> Result<Vec<Sample>> {
        Ok(self.drain()?.0)
    }
}

/// Runs a loop of two instructions, and returns its addresses. Each `COPY` has its own.
#[inline(never)]
fn turn<const COPY: u8>(turns: u64) -> Range<u64> {
    let (start, end);
    // SAFETY: The loop changes only its own registers and the flags.
    unsafe {
        asm!(
            "lea {start}, [rip + 2f]", "lea {end}, [rip + 3f]", "2:", "sub {turns}, {step}", "ja 2b", "3:",
            start = out(reg) start, end = out(reg) end, turns = inout(reg) turns * u64::from(COPY) => _, step = const COPY,
            options(nomem, nostack),
        );
    }
    start..end
}

/// A timer that interrupts this task every `period` nanoseconds.
fn ticking(period: u64) -> Result<harness::Counter> {
    let clock = Event::new(abi::PERF_TYPE_SOFTWARE, abi::PERF_COUNT_SW_CPU_CLOCK.into());
    clock
        .modified("u")?
        .with(|attr| attr.sample_period = period)
        .start(Target::Me)
}

fn timer_samples_split_as_the_time_does(guest: &Guest) -> Result<()> {
    let check = |name| {
        let _ticks = ticking(40_000)?;
        let mut recorder = Recorder::start(&every(1, name)?, guest.cpu)?;
        let loops = [turn::<1>(3_000_000), turn::<2>(1_000_000)];
        let samples = recorder.samples()?;
        ensure!(
            samples.iter().all(|sample| sample.origin == (TIMER, 0, 0)),
            "not all are the timer's: {samples:?}"
        );
        let [long, short] = loops.map(|range| {
            samples
                .iter()
                .filter(|sample| range.contains(&sample.ip))
                .count() as u64
        });
        ensure!(short >= 40, "only {short} samples are in the short loop");
        within(
            "the long loop's share, in percent",
            100 * long / (long + short),
            73..=77,
        )
    };
    check("sw-interrupts-timer")?;
    let _level = Setting::new(PARANOID, 2)?;
    as_nobody(|| check("sw-interrupts-timer:u").and_then(|()| check("interrupt-time-timer:u")))
}

fn a_time_sample_weighs_its_duration(guest: &Guest) -> Result<()> {
    let source = IrqSource::new(guest.cpu)?;
    source.ask(BIND_CHILD, 0)?;
    let mut lines = Recorder::start(&every(1, "interrupt-time-device")?, guest.cpu)?;
    let mut tasklets = Recorder::start(&every(1, "softirq-time-tasklet")?, guest.cpu)?;
    source.in_kernel_mode(RAISE_LINE, THEN_CHILD | THEN_TASKLET, COUNT)?;
    let (overrun, mut samples) = (source.take_overrun()?, Vec::new());
    for recorder in [&mut lines, &mut tasklets] {
        recorder.0.disable()?;
        let own = recorder.samples()?;
        let (weight, count) = (
            own.iter().map(|sample| sample.period).sum::<u64>(),
            recorder.0.read()?,
        );
        ensure!(
            weight == count,
            "the samples weigh {weight}, and the count is {count}"
        );
        samples.extend(own);
    }
    for (origin, length) in [
        ((DEVICE, 0, LINE), LINE_NS / 2),
        ((DEVICE, CONTINUED, LINE), LINE_NS / 2),
        ((DEVICE, DISPATCHED, CHILD), CHILD_NS),
        ((SOFTIRQ, 0, 6), TASKLET_NS),
    ] {
        let own: Vec<_> = samples
            .iter()
            .filter(|sample| sample.origin == origin)
            .collect();
        within(
            &format!("the number of {origin:?}"),
            own.len() as u64,
            COUNT..=COUNT,
        )?;
        ensure!(
            own.iter().all(|sample| sample.period == sample.duration),
            "a weight is not the duration: {own:?}"
        );
        overrun.within(
            &format!("the weight of {origin:?}"),
            own.iter().map(|sample| sample.period).sum(),
            COUNT * length * 95 / 100..=at_most(guest, COUNT * length),
        )?;
    }
    Ok(())
}

/// With `PERF_SAMPLE_PERIOD` and without, where each sample stands for one period.
fn periods_are_kept(guest: &Guest) -> Result<()> {
    let source = IrqSource::new(guest.cpu)?;
    let (count, time) = (
        format!("sw-interrupts,irq={LINE}"),
        format!("interrupt-time,irq={LINE}"),
    );
    for (name, period, has_period, expected) in [
        (&count, 1, false, COUNT),
        (&count, 4, false, COUNT / 4),
        (&count, 4, true, COUNT / 4),
        (&time, 3 * LINE_NS, true, COUNT / 3),
        (&time, 3 * LINE_NS, false, COUNT / 3),
        (&time, LINE_NS / 4, false, COUNT * 4),
        // One for each of the line's two handlers.
        (&time, 1, false, COUNT * 2),
    ] {
        let event = every(period, name)?.with(|attr| {
            attr.sample_type ^= u64::from(!has_period) * u64::from(abi::PERF_SAMPLE_PERIOD)
        });
        let mut recorder = Recorder::start(&event, guest.cpu)?;
        source.in_kernel_mode(RAISE_LINE, 0, COUNT)?;
        let samples = recorder.samples()?;
        let what = format!("{name} with period {period}");
        let (overrun, counted) = (source.take_overrun()?, recorder.0.read()?);
        let (whose, mut most_samples) = (format!("the count of {what}"), expected);
        if name == &time {
            let most = at_most(guest, COUNT * LINE_NS);
            overrun.within(&whose, counted, COUNT * LINE_NS..=most)?;
            if period > 1 {
                most_samples = most / period;
            }
        } else {
            within(&whose, counted, COUNT..=COUNT)?;
        }
        within(&what, samples.len() as u64, expected..=most_samples)?;
        ensure!(
            !has_period || samples.iter().all(|sample| sample.period == period),
            "{what}: {samples:?}"
        );
    }
    Ok(())
}

/// 2,000 samples a second, of 25,000 interrupts.
fn a_frequency_is_approached(guest: &Guest) -> Result<()> {
    let _ticks = ticking(40_000)?;
    let mut recorder = Recorder::start(
        &every(2000, "sw-interrupts-timer")?.with(|attr| attr.set_freq(1)),
        guest.cpu,
    )?;
    turn::<1>(5_000_000);
    recorder.samples()?;
    let (start, before) = (Instant::now(), recorder.0.read()?);
    turn::<1>(10_000_000);
    let (elapsed, count) = (start.elapsed(), recorder.0.read()? - before);
    let samples = recorder.samples()?;
    within(
        "samples a second",
        (samples.len() as f64 / elapsed.as_secs_f64()) as u64,
        1500..=2600,
    )?;
    within(
        "their weight",
        samples.iter().map(|sample| sample.period).sum(),
        count - 30..=count + 30,
    )
}

/// The kernel's function at an address.
fn function_at(symbols: &str, address: u64) -> &str {
    let symbol = |line| {
        let mut fields = str::split_whitespace(line);
        Some((
            u64::from_str_radix(fields.next()?, 16).ok()?,
            fields.nth(1)?,
        ))
    };
    let below = symbols
        .lines()
        .filter_map(symbol)
        .filter(|&(start, _)| start <= address);
    below.max().map_or("", |(_, name)| name)
}

/// The kernel publishes the registers of a line's interrupt, but not those of an IPI, nor any for a softirq.
fn kernel_samples_name_the_interrupted_code(guest: &Guest) -> Result<()> {
    const RESCHEDULE: u32 = 0xfd;
    let source = IrqSource::new(guest.cpu)?;
    let mut text = sysfs::read("/proc/kallsyms")?;
    text = text
        .lines()
        .filter(|line| line.ends_with("sys_ioctl") || line.contains("sys_io"))
        .collect::<Vec<_>>()
        .join("\n");
    for (name, request, detail) in [
        (format!("interrupt-time,irq={LINE}:k"), RAISE_LINE, 0),
        ("softirq-time-tasklet:k".into(), RAISE_LINE, THEN_TASKLET),
        ("interrupt-time-nmi:k".into(), SEND_NMI, 0),
        ("sw-interrupts-ipi:k".into(), SEND_VECTOR, RESCHEDULE),
    ] {
        let mut recorder = Recorder::start(&with_chains(every(1, &name)?), guest.cpu)?;
        undisturbed(|| recorder.samples().and_then(|_| source.ask(request, detail)))?;
        let samples = recorder.samples()?;
        let sample = samples
            .last()
            .with_context(|| format!("{name} has no sample"))?;
        let frames = sample
            .chain
            .iter()
            .filter(|&&address| address < abi::PERF_CONTEXT_MAX);
        let is_in_ioctl = frames
            .clone()
            .any(|&address| function_at(&text, address).ends_with("sys_ioctl"));
        ensure!(
            sample.ip >= KERNEL && frames.clone().next() == Some(&sample.ip) && is_in_ioctl,
            "{name}: {sample:x?}"
        );
        ensure!(
            frames.clone().any(|&address| address < KERNEL),
            "{name} has no user frame: {sample:x?}"
        );
    }
    Ok(())
}

/// One interrupt is worth 10,000 samples, which is more than a tick allows. The next ones are sampled again.
fn a_flood_is_throttled(guest: &Guest) -> Result<()> {
    let source = IrqSource::new(guest.cpu)?;
    let event = every(LINE_NS / 10_000, &format!("interrupt-time,irq={LINE}"))?;
    let event = event.with(|attr| attr.sample_type ^= u64::from(abi::PERF_SAMPLE_PERIOD));
    let mut recorder = Recorder::start(&event, guest.cpu)?;
    for _ in 0..2 {
        source.ask(RAISE_LINE, 0)?;
        // This stays on the CPU, so that only a tick can unthrottle.
        let start = Instant::now();
        while start.elapsed() < Duration::from_millis(9) {
            turn::<1>(50_000);
        }
        let (samples, throttles) = recorder.drain()?;
        ensure!(
            throttles[0] >= 1 && throttles[1] == throttles[0],
            "throttled and unthrottled {throttles:?} times"
        );
        within("the samples", samples.len() as u64, 1..=1000)?;
    }
    Ok(())
}

/// Each sample of the leader has its member's count, in the child that inherits both.
fn groups_and_children_are_sampled(guest: &Guest) -> Result<()> {
    let source = IrqSource::new(guest.cpu)?;
    let leader = every(1, &format!("sw-interrupts,irq={LINE}"))?.with(|attr| {
        attr.set_inherit(1);
        attr.sample_type |= u64::from(abi::PERF_SAMPLE_READ);
        attr.read_format = abi::PERF_FORMAT_GROUP.into();
    });
    let member = software("softirqs-tasklet", "")?.with(|attr| attr.set_inherit(1));
    let mut recorder = Recorder::start(&leader, guest.cpu)?;
    let _member = builder(&member, guest.cpu).build_with_group(&mut recorder.0)?;
    let child = Child::spawn(|| source.in_kernel_mode(RAISE_LINE, THEN_TASKLET, COUNT))?;
    let pid = child.pid().as_raw() as u32;
    child.wait()?;
    let seen: Vec<_> = recorder
        .samples()?
        .into_iter()
        .map(|sample| (sample.pid, sample.group))
        .collect();
    let expected: Vec<_> = (0..COUNT)
        .map(|before| (pid, vec![before + 1, before]))
        .collect();
    ensure!(seen == expected, "the samples are {seen:?}");
    Ok(())
}

/// A sample's wake-up is itself an interrupt. If each of those were sampled, the CPU would do nothing else.
fn wake_ups_do_not_feed_on_themselves(guest: &Guest) -> Result<()> {
    let _level = Setting::new(PARANOID, 2)?;
    as_nobody(|| {
        let neighbour = Neighbour::new()?;
        for name in ["sw-interrupts-ipi:u", "interrupt-time-ipi:u"] {
            let mut recorder = Recorder::start(
                &every(1, name)?.with(|attr| attr.wakeup_events = 1),
                guest.cpu,
            )?;
            undisturbed(|| recorder.samples().and_then(|_| neighbour.ipis(COUNT)))?;
            within(name, recorder.samples()?.len() as u64, COUNT..=4 * COUNT)?;
        }
        Ok(())
    })
}

fn users_see_nothing_of_the_kernel(guest: &Guest) -> Result<()> {
    let source = IrqSource::new(guest.cpu)?;
    let _level = Setting::new(PARANOID, 2)?;
    as_nobody(|| {
        let neighbour = Neighbour::new()?;
        for name in [
            format!("sw-interrupts,irq={LINE}"),
            format!("interrupt-time,irq={LINE}"),
            "softirqs-tasklet".into(),
            "softirq-time-tasklet".into(),
        ] {
            refused(&name, every(1, &name)?.open(Target::Me), Errno::EACCES)?;
            let event = with_chains(every(1, &format!("{name}:u"))?);
            refused("a CPU", event.open(Target::Cpu(guest.cpu)), Errno::EACCES)?;
            let mut recorder = Recorder::start(&event, guest.cpu)?;
            source.in_kernel_mode(RAISE_LINE, THEN_TASKLET, 2)?;
            let (samples, count) = (recorder.samples()?, recorder.0.read()?);
            ensure!(
                samples.is_empty() && count == 0,
                "{name}:u counts {count} of the kernel's: {samples:x?}"
            );
            undisturbed(|| {
                source.in_user_mode(
                    &neighbour,
                    RAISE_LINE,
                    THEN_TASKLET | THEN_LINE_IN_TASKLET,
                    2,
                )
            })?;
            let samples = recorder.samples()?;
            let is_kernel = |&address: &u64| (KERNEL..abi::PERF_CONTEXT_MAX).contains(&address);
            let leaks =
                |sample: &Sample| is_kernel(&sample.ip) || sample.chain.iter().any(is_kernel);
            ensure!(
                samples.len() >= 2 && !samples.iter().any(leaks),
                "{name}:u has {samples:x?}"
            );
        }
        Ok(())
    })
}
