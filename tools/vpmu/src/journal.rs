// SPDX-License-Identifier: GPL-2.0

//! The two files that the plugin writes: the log of PMU accesses, and the violations.

use std::fmt::Arguments;
use std::fs::{File, OpenOptions};
use std::io::Write;

/// A file of lines, or nowhere.
#[derive(Default)]
pub(crate) struct Journal(Option<File>);

impl Journal {
    pub(crate) fn open(path: &str) -> Result<Self, String> {
        let file = OpenOptions::new().create(true).append(true).open(path);
        Ok(Self(Some(file.map_err(|error| {
            format!("cannot write {path}: {error}")
        })?)))
    }

    /// Writes a whole line at once, so that vCPUs do not mix theirs and a killed QEMU loses none.
    pub(crate) fn record(&self, line: Arguments<'_>) {
        if let Some(mut file) = self.0.as_ref() {
            file.write_all(format!("{line}\n").as_bytes())
                .expect("cannot write the virtual PMU's log");
        }
    }
}
