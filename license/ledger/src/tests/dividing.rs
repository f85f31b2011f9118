//! Whose turn it is, and who has to give tokens back.

use std::time::Duration;

use muster_model::testing::named;
use muster_model::{Ownership, RecallTerms, TokenAccount, TokenPool, Tokens};
use proptest::prelude::*;

use super::{element, licences};
use crate::{AccountId, Accounts, Borrower, Division};

/// Each is a name, a parent, shares and owned tokens.
fn pool(accounts: &[(&str, Option<usize>, u32, u32)]) -> TokenPool {
    let account = |&(name, parent, shares, owned)| TokenAccount {
        parent,
        owned,
        ..TokenAccount::new(named(name), shares)
    };
    TokenPool { accounts: accounts.iter().map(account).collect(), ..licences().pools.remove(0) }
}

/// All wait.
fn division<'a>(accounts: &'a Accounts, supply: u64, held: &[u64]) -> Division<'a> {
    Division::new(accounts, Ownership::Tokens, supply, |id| held[id.0], |_| true)
}

/// The accounts that lose a token each, if `taker` goes on taking.
fn losers(pool: &TokenPool, held: &[u64], taker: usize, terms: RecallTerms) -> Vec<u64> {
    let accounts = Accounts::new(pool);
    let leaves = accounts.ids().filter(|id| pool.accounts.iter().all(|it| it.parent != Some(id.0)));
    let jobs = leaves.flat_map(|account| (0..held[account.0]).map(move |job| (account, job)));
    let borrower = |(account, job): (AccountId, u64)| Borrower {
        element: element(100 * account.0 as u64 + job),
        account,
        tokens: 1,
        run_time: Duration::ZERO,
    };
    let victims = division(&accounts, 8, held).victims(
        AccountId(taker),
        1,
        jobs.map(borrower).collect(),
        terms,
    );
    victims.map(|element| element.job.0 / 100).collect()
}

#[test]
fn a_job_falls_to_others_and_then_to_default() {
    let mut accounts = Accounts::new(&pool(&[
        ("/g", None, 1, 0),
        ("/g/p", Some(0), 1, 0),
        ("/g/others", Some(0), 0, 0),
        ("default", None, 1, 0),
    ]));
    let mut open = |project| accounts.open(Some(&named(project)), &named("ann")).unwrap().0;
    assert_eq!(["/g/p", "/g/new", "/h/p", "/g"].map(&mut open), [1, 2, 3, 3]);
    assert_eq!(Accounts::new(&pool(&[("p", None, 1, 0)])).open(None, &named("ann")), None);
}

#[test]
fn by_user_each_unnamed_user_has_an_account_like_default() {
    let pool =
        TokenPool { is_by_user: true, ..pool(&[("ann", None, 1, 0), ("default", None, 7, 0)]) };
    let mut accounts = Accounts::new(&pool);
    let ids = ["ann", "bob", "cy", "bob"].map(|user| accounts.open(None, &named(user)).unwrap());
    assert_eq!((ids.map(|id| id.0), accounts[ids[2]].shares), ([0, 2, 3, 2], 7));
}

#[test]
fn an_owner_takes_from_whoever_is_furthest_over_and_leaves_each_what_it_owns() {
    let pool = pool(&[("a", None, 1, 4), ("b", None, 1, 2), ("c", None, 1, 0)]);
    assert_eq!(losers(&pool, &[0, 3, 5], 0, RecallTerms::default()), [2, 2, 2, 1, 2, 2]);
    assert_eq!(losers(&pool, &[4, 3, 1], 0, RecallTerms::default()), [0; 0]);
}

#[test]
fn distant_branches_lose_before_siblings_unless_peers_go_first() {
    let pool =
        pool(&[("g", None, 1, 0), ("p", Some(0), 1, 4), ("q", Some(0), 1, 0), ("far", None, 1, 0)]);
    let peers = RecallTerms { takes_peers_first: true, ..RecallTerms::default() };
    assert_eq!(losers(&pool, &[1, 0, 1, 1], 1, RecallTerms::default()), [3, 2]);
    assert_eq!(losers(&pool, &[1, 0, 1, 1], 1, peers), [2, 3]);
}

#[test]
fn percentages_are_of_the_supply_and_active_ones_leave_out_the_idle() {
    let accounts =
        Accounts::new(&pool(&[("a", None, 1, 80), ("b", None, 1, 80), ("idle", None, 1, 40)]));
    let owned = |ownership| {
        let division = Division::new(&accounts, ownership, 20, |_| 0, |id| id.0 < 2);
        accounts.ids().map(|id| division.standing(id).owned).collect::<Vec<_>>()
    };
    assert_eq!(owned(Ownership::Percent), [8, 8, 4]);
    assert_eq!(owned(Ownership::ActivePercent), [10, 10, 0]);
}

#[test]
fn non_shared_tokens_are_kept_from_others_until_their_owner_holds_them() {
    let mut pool = pool(&[("a", None, 1, 3), ("b", None, 1, 0)]);
    pool.accounts[0].non_shared = Tokens(3);
    let accounts = Accounts::new(&pool);
    let kept = |taker, held| accounts.kept_from(Some(AccountId(taker)), |_| held);
    assert_eq!([kept(0, 0), kept(1, 0), kept(1, 2), kept(1, 5)], [0, 3, 1, 0]);
}

proptest! {
    #![proptest_config(muster_model::testing::seeded())]

    #[test]
    fn from_any_start_use_settles_within_a_token_of_the_shares(
        shares in prop::collection::vec(1..20_u32, 2..6),
        supply in 1..40_u64,
        seed: u64,
    ) {
        let rows: Vec<_> = shares.iter().map(|shares| ("p", None, *shares, 0)).collect();
        let (mut accounts, mut random) = (Accounts::new(&pool(&rows)), fastrand::Rng::with_seed(seed));
        let mut holders = vec![0; supply as usize];
        let held = |holders: &[usize], id: usize| holders.iter().filter(|it| **it == id).count() as u64;
        for round in 0..30 * supply {
            holders.swap_remove(random.usize(..holders.len()));
            let counts: Vec<_> = (0..shares.len()).map(|id| held(&holders, id)).collect();
            holders.push(division(&accounts, supply, &counts).first(accounts.ids()).unwrap().0);
            accounts.remember(Duration::from_secs(10), |id| held(&holders, id.0));
            for (id, own) in shares.iter().enumerate().filter(|_| round >= 25 * supply) {
                let due = supply as f64 * f64::from(*own) / f64::from(shares.iter().sum::<u32>());
                prop_assert!((held(&holders, id) as f64 - due).abs() < 1.0 + 1e-9, "{holders:?}");
            }
        }
    }
}
