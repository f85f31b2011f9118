//! `muster man`: writes the manual pages.

use std::fs;
use std::path::Path;

use anyhow::Context;
use clap::CommandFactory;

use super::Arguments;
use crate::commands;

/// Fills `directory`, which is then fit for `MANPATH`.
pub fn write(directory: &Path) -> anyhow::Result<()> {
    let section = directory.join("man1");
    let write = || {
        fs::create_dir_all(&section)?;
        for (name, page) in commands::pages() {
            fs::write(section.join(format!("{name}.1")), page)?;
        }
        clap_mangen::generate_to(Arguments::command(), &section)
    };
    write().with_context(|| format!("cannot write the manual pages in {}", section.display()))
}
