// SPDX-License-Identifier: GPL-2.0

//! `stat` calls a count exact only if it is, whatever happens to its target.

use crate::{
    counts::{branches, spin, SPUN, START, TURNS},
    shell::{counted, events, exits, hardware_pmus, need_counters, refused, stat, stat_while},
};
use genpmu_perf::ktap::{ensure, skip, Outcome};
use harness::{sysfs::Setting, task::Child, workload};
use nix::{
    sys::wait::{waitid, Id, WaitPidFlag},
    unistd::gettid,
};
use serde_json::Value;
use std::{fs, process::Command, sync::mpsc, thread};

/// Checks that some of the events had to wait, and that those which are called exact saw all `turns`.
fn only_whole_counts_are_exact(report: &Value, turns: u64) -> Outcome {
    let (exact, marked): (Vec<_>, Vec<_>) = events(report)?
        .iter()
        .partition(|event| event["status"] == "counted");
    ensure!(
        !marked.is_empty(),
        "12 events cannot all have had a counter: {report}"
    );
    exact
        .into_iter()
        .try_for_each(|event| counted(event, "counted", turns, u64::MAX))
}

/// The kernel forgets the time for which a child's event was waiting when the child exited.
pub(crate) fn a_wait_in_a_child_is_marked() -> Outcome {
    need_counters()?;
    const SHORT: u64 = 40_000;
    let (events, work) = (branches(12), format!("genpmu-cli-tests spin {SHORT} 1"));
    for command in [work.clone(), format!("sh -c '{work}; true'")] {
        only_whole_counts_are_exact(&stat(&format!("-e {events} {command}"))?, SHORT)?;
    }

    // Here the first events have a counter for all of the shell's life. A rotation takes it in the child, for good.
    const ROTATED: u64 = 3_000_000;
    let command = format!("sh -c 'genpmu-cli-tests spin {ROTATED} 1; true'");
    only_whole_counts_are_exact(&stat(&format!("-e {events} {command}"))?, ROTATED)?;

    let process = Child::stopped(|| {
        let _ = thread::spawn(|| workload::spin(SHORT)).join();
        Ok(())
    })?;
    let report = stat_while(&format!("-e {events} -p {}", process.pid()), |_| {
        process.go()?;
        Ok(process.wait()?)
    })?;
    only_whole_counts_are_exact(&report, SHORT)
}

pub(crate) fn a_cpu_that_comes_back_is_counted_again() -> Outcome {
    need_counters()?;
    const ONLINE: &str = "/sys/devices/system/cpu/cpu1/online";
    let _online = Setting::new(ONLINE, 1)?;
    let work = spin("1");
    let script = format!("{work}; echo 0 > {ONLINE}; echo 1 > {ONLINE}; sleep 0.1; {work}");
    let event = &stat(&format!("-C 1 -e instructions:u sh -c '{script}'"))?["events"][0];
    counted(event, "partial", 2 * SPUN, 2 * SPUN + 2 * START)?;
    ensure!(
        event["reason"]
            .as_str()
            .is_some_and(|reason| reason.contains("CPU 1")),
        "{event}"
    );

    // A CPU that stays away does no work to miss.
    let report = stat(&format!(
        "-a -e instructions:u sh -c '{work}; echo 0 > {ONLINE}'"
    ))?;
    counted(&report["events"][0], "counted", SPUN, SPUN + 2 * START)?;
    // On a hybrid, one core type is offline now.
    let report = stat(&format!("--strict -e instructions:u {}", spin("0")))?;
    counted(&report["events"][0], "counted", SPUN, SPUN + START)
}

/// CPU 0 is a P-core, which counts the FMAs of `flops`, and CPU 1 an E-core, which cannot.
pub(crate) fn a_name_that_a_core_type_lacks_is_partial() -> Outcome {
    if hardware_pmus().len() == 1 {
        skip!("it needs a hybrid");
    }
    let flops = |cpus: &[u32]| {
        let fmas = cpus
            .iter()
            .map(|cpu| format!("taskset -c {cpu} genpmu-cli-tests fmas 1000"));
        let script = Vec::from_iter(fmas).join("; ");
        let text = format!(
            "taskset -c {} genpmu stat --json -e flops sh -c '{script}'",
            cpus[0]
        );
        Outcome::Ok(exits(0, &text)?.report()?["events"][0].clone())
    };
    counted(&flops(&[0])?, "counted", 8000, 8000)?;
    let both = flops(&[0, 1])?;
    counted(&both, "partial", 8000, 8000)?;
    ensure!(
        both["reason"]
            .as_str()
            .is_some_and(|reason| reason.contains("genpmu_core")),
        "{both}"
    );
    let pinned = "taskset -c 0 genpmu stat --json --exact --strict -e floating-point genpmu-cli-tests fmas 1000";
    counted(
        &exits(0, pinned)?.report()?["events"][0],
        "counted",
        8000,
        8000,
    )?;
    let none = flops(&[1])?;
    ensure!(
        none["status"] == "not counted" && none["count"].is_null(),
        "{none}"
    );
    Ok(())
}

pub(crate) fn a_thread_is_counted_alone() -> Outcome {
    need_counters()?;
    let ((to_main, from_thread), (go, wait)) = (mpsc::channel(), mpsc::channel::<()>());
    let worker = thread::spawn(move || {
        let _ = (to_main.send(gettid()), wait.recv());
        workload::spin(TURNS);
        let _ = thread::spawn(|| workload::spin(TURNS)).join();
    });
    let tid = from_thread.recv()?;
    refused(
        1,
        &format!("genpmu stat -p {tid} true"),
        &format!("use -t {tid}"),
    )?;
    let report = stat_while(&format!("-e instructions:u -t {tid}"), |_| {
        workload::spin(TURNS);
        drop(go);
        Ok(worker.join().map_err(|_| "the thread panicked")?)
    })?;
    ensure!(report["tids"][0] == tid.as_raw(), "{report}");
    counted(&report["events"][0], "counted", SPUN, SPUN + START)
}

pub(crate) fn a_process_takes_a_descriptor_for_each_thread_and_event() -> Outcome {
    need_counters()?;
    const THREADS: usize = 20;
    let (stops, waits): (Vec<_>, Vec<_>) = (1..THREADS).map(|_| mpsc::channel::<()>()).unzip();
    let threads = Vec::from_iter(
        waits
            .into_iter()
            .map(|wait| thread::spawn(move || wait.recv())),
    );
    let arguments = format!(
        "-e task-clock,cycles,instructions -p {}",
        std::process::id()
    );
    let mut descriptors = 0;
    let outcome = stat_while(&arguments, |tool| {
        descriptors = crate::shell::descriptors(tool, "perf_event");
        exits(0, &format!("kill -INT {tool}")).map(drop)
    });
    drop(stops);
    threads.into_iter().for_each(|thread| drop(thread.join()));
    outcome?;
    ensure!(
        descriptors == 3 * THREADS,
        "{descriptors} for {THREADS} threads"
    );
    Ok(())
}

pub(crate) fn a_zombie_is_refused() -> Outcome {
    let zombie = Child::spawn(|| Ok(()))?;
    waitid(
        Id::Pid(zombie.pid()),
        WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT,
    )?;
    for option in ["-p", "-t"] {
        refused(
            1,
            &format!("genpmu stat {option} {} true", zombie.pid()),
            "has exited",
        )?;
    }
    Ok(())
}

pub(crate) fn a_set_user_id_command_is_not_taken_for_zero() -> Outcome {
    exits(0, "install -o 65534 -m 4755 /bin/true /tmp/setuid")?;
    let report = exits(
        3,
        "genpmu stat --json --strict -e task-clock,interrupts /tmp/setuid",
    )?
    .report()?;
    for event in events(&report)? {
        let is_explained = event["reason"]
            .as_str()
            .is_some_and(|reason| reason.contains("set-user-ID"));
        ensure!(event["count"].is_null() && is_explained, "{event}");
    }
    Ok(())
}

/// A command that appends a line to a file, works, and fails at once on run number `failing`.
fn counting_its_runs(failing: u32) -> Outcome<String> {
    fs::write("/tmp/runs", "")?;
    Ok(format!(
        "sh -c 'echo >> /tmp/runs; [ $(wc -l < /tmp/runs) != {failing} ] || exit 9; {}'",
        spin("1")
    ))
}

pub(crate) fn a_failed_run_is_not_in_the_mean() -> Outcome {
    need_counters()?;
    let text = format!(
        "genpmu stat --json --warmup 1 -r 5 -e instructions:u {}",
        counting_its_runs(4)?
    );
    let report = exits(9, &text)?.report()?;
    let event = &report["events"][0];
    let mut values: Vec<u64> = serde_json::from_value(event["values"].clone())?;
    values.sort();
    ensure!(
        report["runs"] == 2 && values.len() == 2 && event["min"] == values[0],
        "{report}"
    );
    ensure!(
        event["median"] == (values[0] + values[1]).div_ceil(2),
        "{event}"
    );
    counted(event, "counted", SPUN, SPUN + 2 * START)
}

pub(crate) fn finished_runs_outlive_their_process() -> Outcome {
    let mut process = Command::new("sleep").arg("100").spawn()?;
    let pid = process.id();
    let end_it = format!("kill {pid}; until grep -q zombie /proc/{pid}/status; do :; done");
    let run = exits(
        1,
        &format!("genpmu stat -r 3 -e cs -p {pid} sh -c '{end_it}'"),
    );
    process.kill().and_then(|()| process.wait())?;
    let said = run?.stderr;
    ensure!(
        said.contains(" context-switches") && said.contains("has exited"),
        "{said}"
    );
    Ok(())
}
