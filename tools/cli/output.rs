// SPDX-License-Identifier: GPL-2.0

//! Writing to the user, without the panic that `println!` has for a closed pipe.

use anyhow::{Context, Result};
use std::{
    fmt::Display,
    fs::File,
    io::{self, Write},
    path::Path,
};
use tabwriter::TabWriter;

pub(crate) const CANNOT_WRITE: &str = "cannot write the output";

/// The most characters of a complaint, which may quote any amount of input.
const LONGEST_COMPLAINT: usize = 400;

/// Writes all of `text` to stdout.
pub(crate) fn print(text: impl AsRef<[u8]>) -> Result<()> {
    write(io::stdout(), text)
}

/// Writes all of `text` to `out`.
pub(crate) fn write(mut out: impl Write, text: impl AsRef<[u8]>) -> Result<()> {
    let written = out.write_all(text.as_ref()).and_then(|()| out.flush());
    written.context(CANNOT_WRITE)
}

/// A file that is known to be writable, and keeps its old text until there is a new one.
pub(crate) struct Pending(File);

impl Pending {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let file = File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(path);
        Ok(Self(
            file.with_context(|| format!("cannot write {path:?}"))?,
        ))
    }

    pub(crate) fn replace(self, text: impl AsRef<[u8]>) -> Result<()> {
        // A pipe or a terminal has no length.
        if self.0.metadata()?.is_file() {
            self.0.set_len(0).context(CANNOT_WRITE)?;
        }
        write(self.0, text)
    }
}

/// Writes one line to stderr.
pub(crate) fn complain(message: impl Display) {
    let mut line = printable(&message.to_string());
    let starts: Vec<_> = line.char_indices().map(|(start, _)| start).collect();
    if starts.len() > LONGEST_COMPLAINT {
        let half = LONGEST_COMPLAINT / 2;
        line.replace_range(starts[half]..starts[starts.len() - half], "...");
    }
    // If stderr is closed too, only the exit status is left.
    let _ = write(io::stderr(), format!("genpmu: {line}\n"));
}

/// `text` with its control characters escaped.
pub(crate) fn printable(text: &str) -> String {
    let escape = |c: char| match c.is_control() {
        true => c.escape_default().collect(),
        false => String::from(c),
    };
    text.chars().map(escape).collect()
}

/// Aligns the tab-separated cells of adjacent lines.
pub(crate) fn table(lines: &[String]) -> Result<String> {
    let mut writer = TabWriter::new(Vec::new()).minwidth(0);
    writer.write_all(lines.join("\n").as_bytes())?;
    let text = String::from_utf8(writer.into_inner()?)?;
    Ok(text
        .lines()
        .flat_map(|line| [line.trim_end(), "\n"])
        .collect())
}
