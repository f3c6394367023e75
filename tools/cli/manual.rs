// SPDX-License-Identifier: GPL-2.0

//! `genpmu generate`: the man page and the shell completions, made from the same text as `--help`.

use crate::{output, Cli};
use anyhow::Result;
use clap::{Args, CommandFactory, ValueEnum};
use clap_complete::Shell;
use clap_mangen::{
    roff::{roman, Roff},
    Man,
};
use std::process::ExitCode;

/// Print the man page or a shell's completions
#[derive(Args)]
#[command(after_help = "\
Examples:
  genpmu generate man | man -l -
  source <(genpmu generate bash)")]
pub(crate) struct Generate {
    /// What to print
    #[arg(ignore_case = true)]
    file: File,
}

#[derive(Clone, Copy, ValueEnum)]
enum File {
    Man,
    Bash,
    Zsh,
    Fish,
}

impl Generate {
    pub(crate) fn run(self) -> Result<ExitCode> {
        output::print(match self.file {
            File::Man => man_page()?,
            File::Bash => completions(Shell::Bash),
            File::Zsh => completions(Shell::Zsh),
            File::Fish => completions(Shell::Fish),
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Here alone the events are possible values, since the commands take many more spellings.
fn completions(shell: Shell) -> Vec<u8> {
    let offer_events = |argument: clap::Arg| match argument.get_id().as_str() {
        "event" | "events" | "patterns" => {
            argument.value_parser(crate::names::known().collect::<Vec<_>>())
        }
        _ => argument,
    };
    let mut cli = Cli::command().mut_subcommands(|command| command.mut_args(offer_events));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut cli, "genpmu", &mut script);
    script
}

/// One page, with a section for each subcommand.
fn man_page() -> Result<Vec<u8>> {
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    let mut page = Vec::new();
    let man = Man::new(cli.clone());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;

    let mut roff = Roff::new();
    for command in cli.get_subcommands_mut() {
        let title = format!("GENPMU {}", command.get_name().to_uppercase());
        roff.control("SH", [title.as_str()]);
        let about = command.get_long_about().or(command.get_about());
        let about = about.map(ToString::to_string).unwrap_or_default();
        for paragraph in [command.render_usage().to_string(), about]
            .join("\n\n")
            .split("\n\n")
        {
            roff.control("PP", []).text([roman(paragraph)]);
        }
        for argument in command
            .get_arguments()
            .filter(|argument| argument.get_id() != "help")
        {
            let short = argument.get_short().map(|short| format!("-{short}, "));
            let help = argument.get_long_help().or(argument.get_help());
            roff.control("TP", [])
                .text([clap_mangen::roff::bold(format!(
                    "{}{argument}",
                    short.unwrap_or_default()
                ))])
                .text([roman(help.map(ToString::to_string).unwrap_or_default())]);
        }
        let examples = command.get_after_help().map(ToString::to_string);
        roff.control("PP", []).control("nf", []);
        roff.text([roman(examples.unwrap_or_default())])
            .control("fi", []);
    }
    roff.control("SH", ["SEE ALSO"])
        .text([roman("perf-stat(1), perf_event_open(2)")]);
    roff.to_writer(&mut page)?;
    Ok(page)
}
