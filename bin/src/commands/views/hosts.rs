//! Fetches the hosts that `bhosts`, `lshosts` and `lsload` list.

use std::cmp::Ordering;

use muster_messages::view_reply::Body;
use muster_messages::{HostAspect, HostQuery, HostView, view_request};

use crate::commands::options::Options;
use crate::commands::report::{Failure, Report};
use crate::commands::site::Site;

/// Those that the operands and `-R` pick: in the `order` of `-R`, and otherwise by name.
pub fn fetch(
    aspect: HostAspect,
    options: &Options,
    site: &Site,
    report: &mut Report,
) -> Result<Vec<HostView>, Failure> {
    if options.every("R").count() > 1 {
        return Err(Failure::Usage("-R may be given only once".into()));
    }
    let (names, requirement) = (super::names(options)?, options.text("R")?);
    let mut query = HostQuery { names, requirement, aspect: aspect.into(), first: None };
    let (client, mut hosts) = (site.client()?, Vec::new());
    loop {
        let asked = view_request::Body::Hosts(query.clone());
        let mut lists = super::ask(&client, asked, report, |body| match body {
            Body::Hosts(list) => Some([list]),
            _ => None,
        })?;
        query.first = lists.last_mut().and_then(|list| list.next.take());
        hosts.extend(lists.into_iter().flat_map(|list| list.hosts));
        if query.first.is_none() {
            hosts.sort_by(|one, other| by_rank(&one.rank, &other.rank));
            return Ok(hosts);
        }
    }
}

pub fn by_rank(one: &[f64], other: &[f64]) -> Ordering {
    let mut orders = one.iter().zip(other).map(|(one, other)| one.total_cmp(other));
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

/// What to say if there is no host to list.
pub fn notice(options: &Options) -> &'static str {
    if options.has("R") { "No host meets the resource requirement" } else { "No host found" }
}
