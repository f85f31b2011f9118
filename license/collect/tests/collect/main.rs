//! The readers on real, made-up and damaged text, and the commands on stand-ins.

mod commands;
mod damage;
mod flexnet;
mod rlm;
mod samples;
mod site;

use muster_ledger::Status;

/// Each licence as `name issued/in use/reserved`, and each of its checkouts below it.
fn summary(status: &Status) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, licence) in &status.licences {
        lines.push(format!("{name} {}/{}/{}", licence.issued, licence.in_use, licence.reserved));
        lines.extend(licence.checkouts.iter().map(|it| {
            let pid = it.pid.map(|pid| format!(" pid {pid}")).unwrap_or_default();
            format!("{}|{}|{} x{} #{}{pid}", it.user, it.host, it.display, it.tokens, it.handle.id)
        }));
    }
    lines
}
