// SPDX-License-Identifier: GPL-2.0

//! Runs other programs, and reads what `perf stat` prints.

use anyhow::{bail, ensure, Context, Result};
use std::process::Command;

/// Stock perf: the current one and the oldest supported.
pub(crate) const PERFS: [&str; 2] = ["perf", "/opt/old-perf/usr/bin/perf"];

/// Shell text, to be run.
pub(crate) fn shell(text: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", text]);
    command
}

/// `perf record`, with no kernel symbols to see. It would read them all several times, for a quarter of a minute.
pub(crate) fn record_without_symbols(perf: &str, arguments: &str) -> Command {
    let text = r#"mount --bind /dev/null /proc/kallsyms && exec "$0" record "$@""#;
    let mut command = Command::new("unshare");
    command.args(["--mount", "sh", "-c", text, perf]);
    command.args(arguments.split(' '));
    command
}

/// Runs a command that must succeed, and returns its standard output and error.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("{command:?}"))?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(
        output.status.success(),
        "{command:?} ended with {}:\n{text}",
        output.status
    );
    Ok(text)
}

/// One line of `perf stat -x ';'`.
#[derive(Debug)]
pub(crate) struct Line {
    pub(crate) count: Option<f64>,
    pub(crate) unit: String,
    pub(crate) event: String,
    /// For how many nanoseconds the event ran.
    pub(crate) running: u64,
    /// Whether perf says that it ran all the time.
    pub(crate) is_whole: bool,
}

impl Line {
    /// Reads a line whose count comes after `skip` columns, such as a time or a socket.
    fn parse(line: &str, skip: usize) -> Option<Self> {
        let columns: Vec<_> = line.split(';').skip(skip).collect();
        let [count, unit, event, ref rest @ ..] = columns[..] else {
            return None;
        };
        // A cgroup's name may come before the times.
        let mut times = rest
            .iter()
            .skip_while(|column| column.parse::<u64>().is_err());
        Some(Self {
            count: count.parse().ok(),
            unit: unit.into(),
            event: event.into(),
            running: times.next()?.parse().ok()?,
            is_whole: *times.next()? == "100.00",
        })
    }

    pub(crate) fn count(&self) -> Result<u64> {
        let count = self
            .count
            .with_context(|| format!("{} was not counted", self.event))?;
        Ok(count as u64)
    }
}

/// Runs `perf stat -x ';'`, which must print results and nothing else.
pub(crate) fn stat(command: &mut Command) -> Result<Vec<Line>> {
    stat_after(command, 0)
}

/// The same, with options that put `skip` columns before each count.
pub(crate) fn stat_after(command: &mut Command, skip: usize) -> Result<Vec<Line>> {
    let text = output(command)?;
    match text.lines().map(|line| Line::parse(line, skip)).collect() {
        Some(lines) => Ok(lines),
        None => bail!("{command:?} said:\n{text}"),
    }
}
