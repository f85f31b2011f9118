//! Loans for which the files no longer provide. They are called in as any loan is cut.

use muster_messages::{LoanTerms, TokenNeed};
use muster_model::{ClusterName, Holding, Tokens};
use muster_multicluster::Loan;

use super::lending::{Loans, Role};
use crate::leader::Leading;

impl Leading<'_> {
    pub(super) fn wind_up_old_loans(&mut self) -> Loans {
        let mut revisions = Loans::new();
        for (cluster, peer) in self.state.peers().iter() {
            for (holding, loan) in &peer.loans.lent {
                if loan.bound > Tokens::ZERO && !self.lends_to(holding, cluster) {
                    let revised = self.call_in(cluster, holding, *loan).filter(|it| it != loan);
                    revisions.extend(revised.map(|it| (cluster.clone(), holding.clone(), it)));
                }
            }
            for (holding, loan) in &peer.loans.borrowed {
                if !matches!(self.role_in(holding), Role::Borrower(keeper) if keeper == cluster) {
                    let (feature, domain) =
                        (holding.feature.to_string(), holding.domain.to_string());
                    let need =
                        TokenNeed { feature, domain, serial: loan.serial, ..TokenNeed::default() };
                    self.tell_need(cluster, holding.clone(), need);
                }
            }
        }
        revisions
    }

    /// What peers may still hold of a pool.
    pub(super) fn outstanding(&self, holding: &Holding) -> Tokens {
        let loans = self.state.peers().iter().filter_map(|(_, peer)| peer.loans.lent.get(holding));
        loans.map(|loan| loan.bound).sum()
    }

    fn call_in(&mut self, cluster: &ClusterName, holding: &Holding, loan: Loan) -> Option<Loan> {
        let need = self.leader.peers.visits.get(cluster)?.needs.get(holding)?.clone();
        let holds = need.accounts.iter().map(|account| Tokens(account.held)).sum();
        let terms = LoanTerms {
            serial: loan.serial,
            tokens: loan.tokens.0,
            feature: need.feature,
            domain: need.domain,
            ..LoanTerms::default()
        };
        self.tell_terms(cluster, holding.clone(), terms);
        loan.revised(need.serial, holds, Tokens::ZERO)
    }

    fn lends_to(&self, holding: &Holding, cluster: &ClusterName) -> bool {
        let mut listed = self.pool_of(holding).into_iter().flat_map(|pool| &pool.clusters);
        matches!(self.role_in(holding), Role::Keeper) && listed.any(|it| it.name == *cluster)
    }

    fn role_in(&self, holding: &Holding) -> Role<'_> {
        self.pool_of(holding).map_or(Role::Alone, |pool| self.role(pool))
    }
}
