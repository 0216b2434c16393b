//! `pdbops init`.

use anyhow::Result;

use crate::cli::flags::InitArgs;
use crate::cli::{Exit, output};
use crate::run::init::init;

pub fn run(args: InitArgs) -> Result<Exit> {
    output::print(init(&args.into_request())?)?;
    Ok(Exit::Done)
}
