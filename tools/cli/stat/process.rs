// SPDX-License-Identifier: GPL-2.0

//! Waits for the end of a run: the command's exit, the processes' exit, or a signal.

use anyhow::{Context, Result};
use rustix::{
    event::{poll, PollFd, PollFlags},
    io::{retry_on_intr, Errno},
    process::{kill_process, pidfd_open, Pid, PidfdFlags, Signal},
};
use signal_hook::{
    consts::{SIGCHLD, SIGINT, SIGTERM},
    iterator::{exfiltrator::WithRawSiginfo, SignalsInfo},
    low_level::emulate_default_handler,
};
use std::{
    ffi::{OsStr, OsString},
    fmt, io,
    os::unix::process::ExitStatusExt,
    process::Command,
    thread,
};

/// The command could not be started.
#[derive(Debug)]
pub(crate) struct CannotRun(OsString, io::Error);

impl CannotRun {
    /// What a shell would exit with.
    pub(crate) fn status(&self) -> u8 {
        match self.1.kind() {
            io::ErrorKind::NotFound => 127,
            _ => 126,
        }
    }
}

impl fmt::Display for CannotRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot run {:?}: {}", self.0, self.1)
    }
}

impl std::error::Error for CannotRun {}

/// How a run ended.
#[derive(Default)]
pub(super) struct Ending {
    /// As a shell reports it.
    pub(super) status: u8,
    /// The signal that this process got.
    interruption: Option<i32>,
}

impl Ending {
    pub(super) fn is_success(&self) -> bool {
        self.status == 0 && self.interruption.is_none()
    }

    /// The status to exit with. If a signal ended the run, it dies of it instead, so that a shell's loop stops too.
    pub(super) fn pass_on(self) -> Result<u8> {
        if let Some(signal) = self
            .interruption
            .filter(|&signal| status_of(signal) == self.status)
        {
            emulate_default_handler(signal)?;
        }
        Ok(self.status)
    }
}

fn status_of(signal: i32) -> u8 {
    128 + signal as u8
}

/// Holds back the signals that would end the tool before its report.
pub(super) struct Waiter(SignalsInfo<WithRawSiginfo>);

impl Waiter {
    pub(super) fn new() -> Result<Self> {
        Ok(Self(SignalsInfo::new([SIGINT, SIGTERM, SIGCHLD])?))
    }

    /// Runs a command to its end.
    pub(super) fn run(&mut self, program: &OsStr, arguments: &[OsString]) -> Result<Ending> {
        let child = Command::new(program).args(arguments).spawn();
        let mut child = child.map_err(|error| CannotRun(program.into(), error))?;
        let mut interruption = None;
        loop {
            for signal in self.0.wait().filter(|signal| signal.si_signo != SIGCHLD) {
                interruption = Some(signal.si_signo);
                // The terminal's Ctrl-C has reached the command too, but not a signal that a process sent.
                let is_from_a_process = signal.si_code <= 0;
                if let Some(signal) =
                    Signal::from_named_raw(signal.si_signo).filter(|_| is_from_a_process)
                {
                    // A command that has become another user's ends in its own time.
                    let _ = kill_process(Pid::from_child(&child), signal);
                }
            }
            if let Some(exit) = child.try_wait()? {
                let status = exit
                    .signal()
                    .map_or(exit.code().unwrap_or(0) as u8, status_of);
                return Ok(Ending {
                    status,
                    interruption,
                });
            }
        }
    }

    /// Waits for a signal or, if there are any `pids`, for all of them to exit.
    pub(super) fn watch(&mut self, pids: &[i32]) -> Result<Ending> {
        let mut processes = Vec::new();
        for pid in pids.iter().copied().filter_map(Pid::from_raw) {
            match pidfd_open(pid, PidfdFlags::empty()) {
                Err(Errno::SRCH) => {}
                process => processes
                    .push(process.with_context(|| format!("{pid} is a thread, not a process"))?),
            }
        }
        if !pids.is_empty() {
            let signals = self.0.handle();
            thread::spawn(move || {
                for process in processes {
                    let _ =
                        retry_on_intr(|| poll(&mut [PollFd::new(&process, PollFlags::IN)], None));
                }
                signals.close();
            });
        }
        let interruption = self
            .0
            .forever()
            .map(|signal| signal.si_signo)
            .find(|&signal| signal != SIGCHLD);
        Ok(Ending {
            status: interruption.map_or(0, status_of),
            interruption,
        })
    }
}
