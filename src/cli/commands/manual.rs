//! `pdbops completions` and `pdbops man`.

use anyhow::{Result, anyhow};
use clap::{Command, CommandFactory};
use clap_complete::Shell;

use crate::cli::flags::Cli;
use crate::cli::{Exit, output};
use crate::text::words;

pub fn completions(shell: Shell) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "pdbops", &mut script);
    output::print(script)?;
    Ok(Exit::Done)
}

pub fn man(name: Option<&str>) -> Result<Exit> {
    let mut pdbops = Cli::command();
    pdbops.build();
    let command = match name {
        None => &pdbops,
        Some(name) => pdbops.find_subcommand(name).ok_or_else(|| {
            let known = pdbops.get_subcommands().map(Command::get_name);
            anyhow!(words::unknown("command", name, known))
        })?,
    };

    let mut page = Vec::new();
    clap_mangen::Man::new(command.clone()).render(&mut page)?;
    output::print(page)?;
    Ok(Exit::Done)
}
