//! Which variables travel with a job.

use std::collections::BTreeMap;

use bstr::{BStr, BString, ByteSlice};

use crate::commands::report::Failure;

/// Values by name. The order is fixed, so that equal environments are stored once.
pub type Variables = BTreeMap<BString, BString>;

/// These describe the submitter's session, or the job that it runs in.
const NEVER_COPIED: [&str; 11] = [
    "HOME",
    "USER",
    "PWD",
    "TERM",
    "LS_JOBPID",
    "LSB_JOBID",
    "LSB_JOBNAME",
    "LSB_QUEUE",
    "LSB_HOSTS",
    "LSB_JOBFILENAME",
    "LSB_INTERACTIVE",
];

/// The job's variables, under the `-env` values in `lists`.
pub fn select(
    own: &Variables,
    lists: &[&BStr],
    is_interactive: bool,
) -> Result<Variables, Failure> {
    let mut choice = Choice { all: lists.is_empty(), named: BTreeMap::new() };
    // An interactive job draws on the submitter's terminal.
    let terminal = own.get(BStr::new("TERM")).filter(|_| is_interactive);
    for &list in lists {
        let malformed = || Failure::refused(list, "Bad argument for option -env");
        for item in items(list).ok_or_else(malformed)? {
            choice.add(item, own).ok_or_else(malformed)?;
        }
    }
    let inherited = own.iter().filter(|(name, _)| choice.all && is_copied(name));
    let mut chosen: BTreeMap<_, _> =
        inherited.map(|(name, value)| (name.as_slice(), Some(value.as_slice()))).collect();
    chosen.extend(choice.named);
    if let Some(terminal) = terminal {
        chosen.entry(b"TERM").or_default().get_or_insert(terminal);
    }
    Ok(chosen.into_iter().filter_map(|(name, value)| Some((name.into(), value?.into()))).collect())
}

/// `NAME=value` entries, each ended by a zero byte.
pub fn pack(variables: &Variables) -> Vec<u8> {
    bstr::concat(variables.iter().flat_map(|(name, value)| [&name[..], b"=", value, b"\0"]))
}

struct Choice<'a> {
    all: bool,
    /// `None` for a variable that is left out.
    named: BTreeMap<&'a [u8], Option<&'a [u8]>>,
}

impl<'a> Choice<'a> {
    /// `None` if the item is malformed.
    fn add(&mut self, item: &'a [u8], own: &'a Variables) -> Option<()> {
        if item.eq_ignore_ascii_case(b"all") || item.eq_ignore_ascii_case(b"none") {
            self.all = item.eq_ignore_ascii_case(b"all");
            return Some(());
        }
        let (name, value) = match (item.split_once_str("="), item.strip_prefix(b"~")) {
            (Some((name, value)), _) => (name.trim_ascii(), Some(unquote(value.trim_ascii()))),
            (None, Some(name)) => (name, None),
            (None, None) => {
                let value = own.get(item.as_bstr()).filter(|_| is_copied(item));
                (item, value.map(|value| value.as_slice()))
            }
        };
        self.named.insert(name, value);
        (!name.is_empty() && name.find_byteset(b" \t~'\"").is_none()).then_some(())
    }
}

fn is_copied(name: &[u8]) -> bool {
    !name.starts_with(b"LSB_SUB_") && NEVER_COPIED.iter().all(|never| never.as_bytes() != name)
}

/// Parts a list at the commas outside quotes. `None` if a quote is left open.
fn items(list: &[u8]) -> Option<Vec<&[u8]>> {
    let mut quote = None;
    let ends_item = |&byte: &u8| {
        match (quote, byte) {
            (Some(open), _) if byte == open => quote = None,
            (None, b'"' | b'\'') => quote = Some(byte),
            _ => {}
        }
        quote.is_none() && byte == b','
    };
    let items = <[u8]>::split(list, ends_item).map(<[u8]>::trim_ascii).collect();
    quote.is_none().then_some(items)
}

fn unquote(value: &[u8]) -> &[u8] {
    match value {
        [open @ (b'"' | b'\''), inner @ .., close] if open == close => inner,
        _ => value,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn selected(lists: &[&str]) -> Result<BString, Failure> {
        let own = [("A", "1"), ("B", "2"), ("HOME", "/h"), ("LSB_SUB_HOST", "h"), ("TERM", "vt")];
        let own = own.map(|(name, value)| (name.into(), value.into())).into();
        let lists: Vec<&BStr> = lists.iter().map(|&list| list.into()).collect();
        Ok(pack(&select(&own, &lists, false)?).replace("\0", ";").into())
    }

    #[test]
    fn all_is_the_default_and_leaves_out_the_session() {
        assert_eq!(selected(&[]).unwrap(), "A=1;B=2;");
        assert_eq!(selected(&["all"]).unwrap(), "A=1;B=2;");
        assert_eq!(selected(&["ALL, ~B"]).unwrap(), "A=1;");
        assert_eq!(selected(&["none"]).unwrap(), "");
    }

    #[test]
    fn a_list_keeps_drops_and_sets() {
        assert_eq!(selected(&["all, ~A, X=1"]).unwrap(), "B=2;X=1;");
        assert_eq!(selected(&["A, Y='a, b', Z=a=b"]).unwrap(), "A=1;Y=a, b;Z=a=b;");
        assert_eq!(selected(&["none,B,UNSET,HOME"]).unwrap(), "B=2;");
        assert_eq!(selected(&["all", "A=3", "X="]).unwrap(), "A=3;B=2;X=;");
    }

    #[test]
    fn an_interactive_job_learns_the_kind_of_terminal() {
        let own = [("TERM".into(), "vt".into())].into();
        assert_eq!(pack(&select(&own, &["none".into()], true).unwrap()), b"TERM=vt\0");
        assert_eq!(pack(&select(&own, &["TERM=x".into()], true).unwrap()), b"TERM=x\0");
    }

    #[test]
    fn malformed_lists_are_refused() {
        for list in ["", "A B", "=1", "~", "~A=1", "X='a", "A,,B"] {
            let refusal = Failure::refused(list, "Bad argument for option -env");
            assert_eq!(selected(&[list]), Err(refusal));
        }
    }

    #[test]
    fn bytes_that_are_not_text_pass_through() {
        let own = [(b"N\xff".into(), b"\xfe\n".into())].into();
        assert_eq!(
            pack(&select(&own, &[b"all,X=\xfd".into()], false).unwrap()),
            b"N\xff=\xfe\n\0X=\xfd\0"
        );
    }

    proptest! {
        #![proptest_config(muster_model::testing::seeded())]

        #[test]
        fn no_list_makes_the_parser_panic(list in r#"(all|none|[AB~=,'" é]){0,9}"#) {
            let _ = selected(&[&list]);
        }
    }
}
