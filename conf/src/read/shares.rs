//! `USER_SHARES`, in queues, host partitions and user groups.

use std::collections::BTreeSet;

use muster_model::{GroupName, Holder, Shares};

use super::groups::Extent;
use super::users::{Party, Users};
use crate::problem::excerpt;
use crate::syntax::brackets;
use crate::syntax::record::Notes;
use crate::syntax::values::number;

/// The most holders in one tree of shares, with the items of their groups.
const MOST_ITEMS: usize = 100_000;

/// Reads `[ann, 2] [default, 1]`.
pub fn read(text: &str, users: &mut Users, notes: &mut Notes) -> Result<Shares, String> {
    let shares = holders(text, users, notes)?;
    measure(&shares, users)?;
    Ok(shares)
}

/// Reads how `group` is divided. Only it and earlier groups are defined yet, so none forms a loop.
pub fn of_group(
    group: &GroupName,
    text: &str,
    users: &mut Users,
    notes: &mut Notes,
) -> Result<Shares, String> {
    let shares = holders(text, users, notes)?;
    if shares.0.iter().any(|(holder, _)| matches!(holder, Holder::Group(it) if it == group)) {
        return Err(format!("a share of itself is a loop; {group}@ gives each member one"));
    }
    users.share_extents.insert(group.clone(), measure(&shares, users)?);
    Ok(shares)
}

fn holders(text: &str, users: &mut Users, notes: &mut Notes) -> Result<Shares, String> {
    let (mut shares, mut seen) = (Vec::new(), BTreeSet::new());
    for (name, count) in brackets::pairs(text, "[name, shares]")? {
        let count =
            number(1..=u32::MAX)(count).map_err(|it| format!("for {}, {it}", excerpt(name)))?;
        let (holder, party) = match name.to_ascii_lowercase().as_str() {
            "default" => (Holder::Default, None),
            "others" => (Holder::Others, None),
            "all" => Err("write default to give each user shares, or others for one account")?,
            _ => {
                let party = users.party(name, notes)?;
                (holder(party.clone(), name.ends_with('@')), Some(party))
            }
        };
        match seen.insert(party) {
            true => shares.push((holder, count)),
            false => notes.skip(format!("an earlier pair gives shares to {}", excerpt(name))),
        }
    }
    Ok(Shares(shares))
}

fn holder(party: Party, is_each: bool) -> Holder {
    match party {
        Party::User(user) => Holder::User(user),
        Party::Group(group) if is_each => Holder::EachIn(group),
        Party::Group(group) => Holder::Group(group),
    }
}

/// Bounds the search for a user's account.
fn measure(shares: &Shares, users: &Users) -> Result<Extent, String> {
    let mut extent = Extent { depth: 0, items: shares.0.len() };
    for (holder, _) in &shares.0 {
        if let Holder::Group(group) | Holder::EachIn(group) = holder {
            extent.items = extent.items.saturating_add(users.groups.extent(group).items);
        }
        if let Holder::Group(group) = holder {
            extent.enclose(users.share_extents.get(group).copied().unwrap_or_default());
        }
    }
    extent.within(MOST_ITEMS, "the tree of shares")
}
