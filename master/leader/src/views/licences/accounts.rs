//! The accounts of one pool, each with its share and its part of what is free.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use muster_messages::{TokenAccountView, TokenUseView};
use muster_model::{Number, TokenUse, Tokens};
use muster_scheduler::{PoolSurvey, TokenAccountLine};

/// Nothing is set aside for a share, so an account's `free` is only what would bring it closer to
/// that.
pub(super) fn views(pool: &PoolSurvey, free: Tokens) -> Vec<TokenAccountView> {
    let lines = &pool.accounts;
    // A user for whom `default` once stood is not listed for ever.
    let is_shown = |position: &usize| {
        *position < pool.terms.accounts.len() || lines[*position].used != TokenUse::default()
    };
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for position in (0..lines.len()).filter(is_shown) {
        families.entry(lines[position].account.parent).or_default().push(position);
    }
    let total = Some(use_view(pool.total, free));
    let top = TokenAccountView { pool_share: 1.0, total, ..TokenAccountView::default() };
    let mut views = BTreeMap::new();
    for (parent, positions) in &families {
        let group = parent.and_then(|parent| views.get(&parent)).unwrap_or(&top);
        let members: Vec<_> = positions.iter().map(|position| &lines[*position]).collect();
        for (position, view) in positions.iter().zip(family(group, &members, pool.supply.tokens)) {
            let is_group = families.contains_key(&Some(*position));
            views.insert(*position, TokenAccountView { is_group, ..view });
        }
    }
    views.into_values().collect()
}

pub(super) fn use_view(used: TokenUse, free: Tokens) -> TokenUseView {
    TokenUseView {
        checked_out: used.checked_out.0,
        promised: used.promised.0,
        undeclared: used.undeclared.0,
        wanted: used.wanted.0,
        free: free.0,
    }
}

/// The `members` of `group`, which has no name if they are at the top.
fn family(
    group: &TokenAccountView,
    members: &[&TokenAccountLine],
    supply: Tokens,
) -> Vec<TokenAccountView> {
    let all: f64 = members.iter().map(|line| f64::from(line.account.shares)).sum();
    let share = |line: &TokenAccountLine| f64::from(line.account.shares) / all.max(1.0);
    let gap = |line: &&TokenAccountLine| {
        let held = line.used.checked_out + line.used.promised;
        (f64::from(supply.0) * group.pool_share * share(line) - f64::from(held.0)).max(0.0)
    };
    let free = Tokens(group.total.unwrap_or_default().free);
    let parts = apportion(free, &members.iter().map(gap).collect::<Vec<_>>());
    let groups = group.groups.iter().chain([&group.name]).filter(|name| !name.is_empty());
    let view = |(line, free): (&&TokenAccountLine, Tokens)| TokenAccountView {
        name: line.account.name.to_string(),
        groups: groups.clone().cloned().collect(),
        is_group: false,
        shares: line.account.shares,
        pool_share: group.pool_share * share(line),
        group_share: share(line),
        owned: line.standing.owned,
        owned_setting: line.account.owned,
        non_shared: line.account.non_shared.0,
        limit: line.account.limit.map(|limit| limit.0),
        priority: line.account.priority,
        total: Some(use_view(line.used, free)),
    };
    members.iter().zip(parts).map(view).collect()
}

/// Whole parts that add up to `whole`: by `weights`, or evenly if those are all 0. What rounding
/// down leaves goes to the largest remainders, and among equals to the first.
fn apportion(whole: Tokens, weights: &[f64]) -> Vec<Tokens> {
    let sum: f64 = weights.iter().sum();
    let share = |weight: &f64| if sum > 0.0 { weight / sum } else { 1.0 / weights.len() as f64 };
    let exact: Vec<_> = weights.iter().map(|weight| f64::from(whole.0) * share(weight)).collect();
    let mut parts: Vec<_> = exact.iter().map(|part| Tokens(*part as u32)).collect();
    let left = whole - parts.iter().copied().sum();
    let mut order: Vec<_> = (0..parts.len()).collect();
    order.sort_by_key(|position| Reverse(Number(exact[*position].fract())));
    order.into_iter().take(left.0 as usize).for_each(|position| parts[position] += Tokens(1));
    parts
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_tie_goes_to_the_first() {
        assert_eq!(apportion(Tokens(4), &[1.5, 2.5]), [Tokens(2), Tokens(2)]);
        assert_eq!(apportion(Tokens(3), &[0.0, 0.0]), [Tokens(2), Tokens(1)]);
    }

    proptest! {
        #![proptest_config(muster_model::testing::seeded())]

        #[test]
        fn the_parts_add_up(whole: u32, thirds in prop::collection::vec(0..20_u32, 1..12)) {
            let weights: Vec<_> = thirds.iter().map(|it| f64::from(*it) / 3.0).collect();
            let parts = apportion(Tokens(whole), &weights);
            prop_assert_eq!(parts.iter().copied().map(u64::from).sum::<u64>(), u64::from(whole));
        }
    }
}
