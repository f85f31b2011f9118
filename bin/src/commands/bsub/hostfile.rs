//! `bsub -hostfile`: names each host, and its slots.

use bstr::{BStr, ByteSlice};
use muster_model::HostName;
use muster_model::requirement::Requirement;

use super::files;
use crate::commands::options::{Options, split};
use crate::commands::report::Failure;

type Share = (HostName, u64);

/// Adds the `-n`, `-m` and `-R` that the file stands for.
pub fn expand(options: &mut Options) -> Result<(), Failure> {
    let Some(path) = options.last("hostfile") else { return Ok(()) };
    options.exclude("hostfile", &["n", "nnodes", "m", "R"])?;
    let shares = parse(path, &files::read_text(path)?)?;
    let hosts: Vec<_> = shares.iter().map(|(host, _)| host.as_str()).collect();
    options.push("n", shares.iter().map(|(_, slots)| slots).sum::<u64>().to_string());
    options.push("m", hosts.join(" "));
    options.push("R", requirement(&shares));
    Ok(())
}

/// The slots of a host that is listed again are added to those of its first line.
fn parse(path: &BStr, text: &[u8]) -> Result<Vec<Share>, Failure> {
    let mut shares: Vec<Share> = Vec::new();
    for (line, number) in text.lines().zip(1_usize..).filter(|(line, _)| !files::is_remark(line)) {
        let fault = |reason: String| Failure::refused(format!("{path}:{number}"), reason);
        let malformed =
            || fault("A line must be a host name, and perhaps a number of slots".into());
        let (host, slots) = share(line).ok_or_else(malformed)?;
        match shares.iter().rposition(|(known, _)| *known == host) {
            Some(known) => shares[known].1 += slots,
            None if shares.len() < MOST_HOSTS => shares.push((host, slots)),
            None => return Err(fault(format!("More hosts than the limit of {MOST_HOSTS}"))),
        }
    }
    if shares.is_empty() {
        return Err(Failure::refused(path, "The file names no host"));
    }
    Ok(shares)
}

/// So many names of common length fit in one requirement.
const MOST_HOSTS: usize = 2048;

fn share(line: &[u8]) -> Option<Share> {
    let words = split(line).ok()?;
    let (host, slots) = match words.as_slice() {
        [host] => (host, 1),
        [host, slots] => (host, slots.to_str().ok()?.parse::<u32>().ok()?),
        _ => return None,
    };
    (slots > 0).then_some((host.to_str().ok()?.parse().ok()?, slots.into()))
}

/// A part for each host, which keeps their order. Where that makes too many, neighbours with equal
/// slots share a part, but for the first host, on which the job starts.
fn requirement(shares: &[Share]) -> String {
    let is_long = shares.len() > Requirement::MOST_CHOICES;
    let (first, rest) = shares.split_at(1);
    let runs = rest.chunk_by(|one, next| is_long && one.1 == next.1);
    let part = |run: &[Share]| {
        let names: Vec<_> = run.iter().map(|(host, _)| format!("hname=='{host}'")).collect();
        let (names, each) = (names.join("||"), run[0].1);
        format!("{}*{{select[{names}] span[ptile={each}]}}", each * run.len() as u64)
    };
    [first].into_iter().chain(runs).map(part).collect::<Vec<_>>().join(" + ")
}

#[cfg(test)]
mod tests {
    use muster_model::ClusterConfig;

    use super::*;

    fn read(text: &str) -> Result<String, Failure> {
        Ok(requirement(&parse("f".into(), text.as_bytes())?))
    }

    #[test]
    fn hosts_keep_their_order_and_add_up() {
        let expected =
            "3*{select[hname=='b'] span[ptile=3]} + 1*{select[hname=='a'] span[ptile=1]}";
        assert_eq!(read("# two hosts\n\n B.example\t2 # big\na\nb\n").unwrap(), expected);
    }

    #[test]
    fn the_longest_file_makes_a_requirement_that_the_cluster_reads() {
        let lines = |count| (0..count).map(|n| format!("compute-node-{n:05} 8\n")).collect();
        let [longest, too_long]: [String; 2] = [MOST_HOSTS, MOST_HOSTS + 1].map(lines);
        let parsed = Requirement::parse(
            &[read(&longest).unwrap()],
            &ClusterConfig::new("c".parse().unwrap()),
        );
        assert_eq!(parsed.unwrap().parts().count(), 2);
        let refusal = Failure::refused("f:2049", "More hosts than the limit of 2048");
        assert_eq!(read(&too_long), Err(refusal));
    }

    #[test]
    fn a_fault_names_its_line() {
        for bad in ["a 0", "a b", "a 1 2", "a'||1 2", "a,2", "a slots=2"] {
            let reason = "A line must be a host name, and perhaps a number of slots";
            assert_eq!(read(&format!("a\n{bad}")), Err(Failure::refused("f:2", reason)), "{bad}");
        }
        assert_eq!(read("#\n"), Err(Failure::refused("f", "The file names no host")));
    }
}
