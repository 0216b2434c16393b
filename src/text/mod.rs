//! Text that every layer needs: wording, escaping, colour, repo paths, secrets and templates.

pub mod digest;
pub mod escape;
pub mod indexed_list;
pub mod invisible;
pub mod keyword;
pub mod paint;
pub mod paths;
pub mod position;
pub mod secrets;
pub mod splice;
pub mod template;
pub mod words;
