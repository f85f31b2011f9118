//! `muster env`: points a shell at the cluster.

use std::path::Path;

use super::home::Home;
use super::layout::Layout;

pub fn run(home: &Home) -> anyhow::Result<String> {
    Layout::read(home)?;
    let [links, envdir, mandir] = [home.links(), home.envdir(), home.mandir()].map(|it| quote(&it));
    // An empty item of MANPATH stands for the system's own directories.
    Ok(format!(
        "export PATH={links}:\"$PATH\"\nexport LSF_ENVDIR={envdir}\n\
         export MANPATH={mandir}:\"${{MANPATH-}}\"\n"
    ))
}

/// One word for sh.
pub fn quote(path: &Path) -> String {
    let text = path.to_string_lossy();
    if is_plain(&text) { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// Whether sh takes `text` as one word, and expands nothing in it.
pub fn is_plain(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-+,@%".contains(&byte))
}
