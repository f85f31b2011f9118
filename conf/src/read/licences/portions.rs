//! How much of a domain's licences is this cluster's.

use muster_model::{
    ClusterName, ClusterShare, DomainName, Fraction, TokenPool, TokenPortion, Tokens,
};

use crate::problem::Report;
use crate::syntax::parentheses::{named_lists, pairs};
use crate::syntax::record::{Notes, Record};
use crate::syntax::values::{self, count};

/// All of them.
const WHOLE: TokenPortion =
    TokenPortion { workload: Fraction(1, 1), cluster: Fraction(1, 1), most: None };

const SHAPE: &str = "domain(cluster shares[/min[/max]] ...)";

/// Whether `LOCAL_TO` names `cluster`.
pub fn is_local(text: &str, cluster: &ClusterName) -> Result<bool, String> {
    let lists = match text.contains(['(', ')']) {
        true => named_lists(text, "a cluster, or location(cluster ...)")?,
        false => vec![("", text)],
    };
    let mut names = lists.iter().flat_map(|(_, clusters)| clusters.split_whitespace());
    Ok(names.any(|name| name == cluster.as_str()))
}

/// Reads `CLUSTER_DISTRIBUTION`.
pub fn of_clusters(
    text: &str,
    cluster: &ClusterName,
    notes: &mut Notes,
) -> Result<Vec<(DomainName, TokenPortion, Vec<ClusterShare>)>, String> {
    let portion = |(domain, inside): (&str, &str)| {
        let clusters: Vec<_> =
            pairs(inside, SHAPE)?.into_iter().map(cluster_share).collect::<Result<_, _>>()?;
        let all = clusters
            .iter()
            .try_fold(0_u32, |sum, it| sum.checked_add(it.shares))
            .ok_or_else(too_many_shares)?;
        let own = clusters.iter().find(|it| it.name == *cluster);
        let ((own, most), domain) =
            (own.map_or((0, None), |it| (it.shares, it.most)), values::name(domain)?);
        if own == 0 {
            notes
                .warn(format!("this cluster, {cluster}, has no shares, so {domain} gives it none"));
        }
        Ok((domain, TokenPortion { cluster: Fraction(own, all.max(1)), most, ..WHOLE }, clusters))
    };
    named_lists(text, SHAPE)?.into_iter().map(portion).collect()
}

fn cluster_share((name, numbers): (&str, Vec<&str>)) -> Result<ClusterShare, String> {
    let bounds = numbers[1..].iter().map(|it| (!it.is_empty()).then(|| count(it)));
    let bounds: Vec<_> = bounds.map(Option::transpose).collect::<Result<_, _>>()?;
    if bounds.len() > 2 {
        return Err(format!("expected {SHAPE}"));
    }
    let [least, most] = [0, 1].map(|it| bounds.get(it).copied().flatten().map(Tokens));
    Ok(ClusterShare {
        name: values::name(name)?,
        shares: count(numbers[0])?,
        least: least.unwrap_or_default(),
        most,
    })
}

/// Reads `WORKLOAD_DISTRIBUTION`. A pool of several domains gets the least that it gives any.
pub fn read_workloads(record: &Record, pools: &mut [TokenPool], report: &mut Report) {
    record.read_noting("WORKLOAD_DISTRIBUTION", report, |text, notes| {
        for (domain, inside) in named_lists(text, WORKLOAD)? {
            let (domain, new): (DomainName, _) = (values::name(domain)?, workload(inside, notes)?);
            let Some(pool) = pools.iter_mut().find(|pool| pool.domains.contains(&domain)) else {
                notes.skip(format!("the feature has no tokens in {domain}"));
                continue;
            };
            let old = &mut pool.portion.workload;
            if u64::from(new.0) * u64::from(old.1) < u64::from(old.0) * u64::from(new.1) {
                *old = new;
            }
        }
        Ok(())
    });
}

const WORKLOAD: &str = "domain(LSF shares NON_LSF shares)";

fn workload(text: &str, notes: &mut Notes) -> Result<Fraction, String> {
    let pairs = pairs(text, WORKLOAD)?;
    let find = |word| pairs.iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
    let (Some((_, inside)), Some((_, outside)), 2) = (find("LSF"), find("NON_LSF"), pairs.len())
    else {
        return Err(format!("expected {WORKLOAD}"));
    };
    if inside.len() > 1 || outside.len() > 1 {
        notes.unsupported("a number after the /", "only the shares count");
    }
    let own = count(inside[0])?;
    match own.checked_add(count(outside[0])?).ok_or_else(too_many_shares)? {
        0 => Err("LSF and NON_LSF cannot both be 0".into()),
        all => Ok(Fraction(own, all)),
    }
}

fn too_many_shares() -> String {
    format!("the shares together pass the limit of {}", u32::MAX)
}
