//! `pdbops completions` and `pdbops man`.

use anyhow::Result;
use clap::CommandFactory;

use super::{Exit, output};
use crate::cli::Cli;

pub fn completions(shell: clap_complete::Shell) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "pdbops", &mut script);
    output::print(script).map(|()| Exit::Done)
}

pub fn man(name: Option<&str>) -> Result<Exit> {
    let mut root = Cli::command();
    root.build();
    let command = match name.map(|name| (name, root.find_subcommand(name))) {
        None => &root,
        Some((_, Some(command))) => command,
        Some((name, None)) => {
            anyhow::bail!(crate::words::unknown("command", name, root.get_subcommands().map(clap::Command::get_name)))
        }
    };
    let mut page = Vec::new();
    clap_mangen::Man::new(command.clone()).render(&mut page)?;
    output::print(page).map(|()| Exit::Done)
}
