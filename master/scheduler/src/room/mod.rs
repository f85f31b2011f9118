//! The fourth stage: if not now, when, or in whose place?

mod earmark;
mod preempt;
mod victims;

use std::ops::Range;

use muster_model::{Consumption, Counted, Elapsed};
use muster_state::Payer;

pub use self::earmark::Earmark;
pub(crate) use self::earmark::{Earmarks, earliest, earmark};
pub(crate) use self::preempt::preempt;
pub(crate) use self::victims::Prey;
use crate::farm::{Farm, Tenant};
use crate::place::Wish;
use crate::timeline::{Claim, NEVER, Promise, Purpose, Stock};

/// What the latest pass has promised to pending jobs, in order.
#[derive(Debug, Default)]
pub(crate) struct Promised(Vec<Pledge>);

#[derive(Debug)]
struct Pledge {
    purpose: Purpose,
    stocks: Vec<Stock>,
    charge: Option<(Payer, Consumption)>,
}

impl Promised {
    pub(crate) fn count(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn consumptions(&self) -> impl Iterator<Item = (&Payer, Consumption)> {
        self.0
            .iter()
            .filter_map(|pledge| pledge.charge.as_ref())
            .map(|(payer, used)| (payer, *used))
    }
}

impl Farm {
    /// Keeps `claims` for `wish`, behind all earlier earmarks.
    pub(crate) fn earmark(
        &mut self,
        wish: &Wish,
        claims: impl Iterator<Item = Claim>,
        time: Range<Elapsed>,
    ) {
        let purpose = Purpose::Earmark { position: self.promised.count(), level: wish.level(self) };
        self.pledge(purpose, claims, time);
    }

    /// Keeps `claims` for a preemptor whose victims have yet to end.
    pub(crate) fn hand_over(&mut self, claims: impl Iterator<Item = Claim>) {
        self.pledge(Purpose::Handover, claims, self.now.elapsed..NEVER);
    }

    /// Whether anything that `tenant` would keep while it is suspended is earmarked.
    fn is_awaited(&self, tenant: &Tenant) -> bool {
        let mut kept = tenant.claims.iter().filter(|claim| !self.is_given_back(&claim.stock.row));
        kept.any(|claim| self.rivals(&claim.stock).any(|stock| self.timeline.is_earmarked(stock)))
    }

    /// `stock`, and where hosts are counted, the other hosts of its row.
    fn rivals<'a>(&'a self, stock: &'a Stock) -> impl Iterator<Item = &'a Stock> {
        let counts_hosts = self.counted(&stock.row) == Counted::Hosts;
        [stock]
            .into_iter()
            .chain(self.timeline.stocks(&stock.row).take_while(move |_| counts_hosts))
    }

    /// Counts the latest pledge in fairshare.
    pub(crate) fn charge_pledge(&mut self, payer: Payer, used: Consumption) {
        self.promised.0.last_mut().expect("a pledge was just made").charge = Some((payer, used));
    }

    /// Takes back all but the first `kept` pledges.
    pub(crate) fn withdraw_pledges(&mut self, kept: usize) {
        for Pledge { purpose, stocks, .. } in self.promised.0.drain(kept..) {
            stocks.iter().for_each(|stock| self.timeline.withdraw(stock, purpose));
        }
    }

    fn pledge(
        &mut self,
        purpose: Purpose,
        claims: impl Iterator<Item = Claim>,
        time: Range<Elapsed>,
    ) {
        let mut stocks = Vec::new();
        for Claim { stock, amount, .. } in claims {
            self.timeline.promise(stock.clone(), Promise { purpose, time: time.clone(), amount });
            stocks.push(stock);
        }
        self.promised.0.push(Pledge { purpose, stocks, charge: None });
    }
}
