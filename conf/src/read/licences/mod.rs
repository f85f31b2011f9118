//! `lsf.licensescheduler`, and the `LSF_LIC_SCHED_*` keywords of `lsf.conf`.

mod accounts;
mod domains;
mod features;
mod portions;
mod terms;
mod trees;

use std::collections::{BTreeMap, BTreeSet};

use muster_model::{
    ClusterConfig, ClusterName, ClusterShare, LicenceProject, Licences, List, Pool, ResourceConfig,
    ResourceKind, ResourceName, TokenPool, TokenSource, Tokens,
};

use self::accounts::Projects;
pub use self::accounts::budget;
use self::features::Features;
use self::terms::Terms;
use self::trees::Trees;
use super::{Draft, resources};
use crate::problem::{Report, excerpt};
use crate::support::{
    FEATURE, FEATURE_GROUP, LICENCE_CLUSTERS, LICENCE_PARAMETERS, LICENCE_PROJECTS,
};
use crate::syntax::record::{Notes, Record};
use crate::syntax::sections::Sections;
use crate::syntax::values::{self, boolean};

/// Reads them, and makes each feature a resource.
pub fn read(lsf_conf: &Record, file: &Sections, draft: &mut Draft, report: &mut Report) {
    let Draft { cluster, users, accounts: budget, .. } = draft;
    let parameters = file.merged(&LICENCE_PARAMETERS, report);
    let parameters =
        parameters.unwrap_or_else(|| Record::new(&LICENCE_PARAMETERS, &lsf_conf.place));
    let mut licences = switches(lsf_conf, report);
    let administrators = |text: &str, notes: &mut Notes| users.administrators(text, notes);
    licences.administrators =
        parameters.read_noting("ADMIN", report, administrators).unwrap_or_else(List::none);
    licences.domains = domains::read(file, &parameters, report);
    licences.projects = projects(file, report);

    let mut features = Features {
        cluster: cluster.name.clone(),
        clusters: clusters(file, &cluster.name, report),
        domains: licences.domains.iter().map(|domain| domain.name.clone()).collect(),
        projects: Projects::new(&licences.projects),
        trees: Trees::read(file, &parameters, report),
        terms: Terms::default().under(&parameters, report),
        budget,
    };
    let (mut claims, mut declared) = (Claims::default(), BTreeSet::new());
    for record in file.records(&FEATURE, report) {
        record.require(&["NAME"], report);
        let Some(name) = record.read("NAME", report, resources::site_name) else { continue };
        for pool in features.pools(&name, &record, report) {
            let is_first = !claims.features.contains(&name);
            if claims.admit(&pool, &record, report) {
                licences.pools.push(pool);
                if is_first {
                    define(&name, &record, cluster, report);
                }
            }
        }
        declared.insert(name);
    }
    licences.feature_groups = feature_groups(file, &declared, &claims.features, report);
    cluster.licences = licences;
}

fn switches(lsf_conf: &Record, report: &mut Report) -> Licences {
    let mut licences = Licences::default();
    for (switch, keyword) in [
        (&mut licences.is_strict, "LSF_LIC_SCHED_STRICT_PROJECT_NAME"),
        (&mut licences.eviction.requeues, "LSF_LIC_SCHED_PREEMPT_REQUEUE"),
        (&mut licences.eviction.uses_job_controls, "LSF_LIC_SCHED_PREEMPT_STOP"),
        (&mut licences.eviction.lends_slots, "LSF_LIC_SCHED_PREEMPT_SLOT_RELEASE"),
    ] {
        lsf_conf.update(switch, keyword, report, boolean);
    }
    licences
}

fn projects(file: &Sections, report: &mut Report) -> Vec<LicenceProject> {
    let (rows, mut seen) = (file.records(&LICENCE_PROJECTS, report), BTreeSet::new());
    let project = |row: Record| {
        let name = row.read("PROJECTS", report, |text| match seen.insert(text.to_owned()) {
            true => values::name(text),
            false => Err("an earlier row defines it".into()),
        })?;
        let priority = row.read("PRIORITY", report, values::count).unwrap_or_default();
        Some(LicenceProject { name, priority, description: row.description() })
    };
    rows.into_iter().filter_map(project).collect()
}

/// Those that share each pool equally, unless it says otherwise. None if this one is not among them.
fn clusters(file: &Sections, own: &ClusterName, report: &mut Report) -> Vec<ClusterShare> {
    let rows = file.records(&LICENCE_CLUSTERS, report);
    let names = rows.iter().filter_map(|row| row.read("CLUSTERS", report, values::name));
    let mut seen = BTreeSet::<ClusterName>::new();
    let names = names.filter(|name: &ClusterName| seen.insert(name.clone()));
    let all = names
        .map(|name| ClusterShare { name, shares: 1, least: Tokens::ZERO, most: None })
        .collect();
    match rows.first() {
        Some(first) if !seen.contains(own) => {
            let message = format!("this cluster, {own}, is not listed; the file holds for it too");
            first.warn_of("CLUSTERS", message, report);
            Vec::new()
        }
        _ => all,
    }
}

/// What the pools so far draw on. Two that drew on the same would promise its tokens twice.
#[derive(Default)]
struct Claims {
    features: BTreeSet<ResourceName>,
    /// Each feature, with each of its domains.
    domains: BTreeSet<(ResourceName, String)>,
    /// The feature that counts each licence of each domain.
    licences: BTreeMap<(String, String), ResourceName>,
}

impl Claims {
    fn admit(&mut self, pool: &TokenPool, record: &Record, report: &mut Report) -> bool {
        let claims = || pool.domains.iter().map(|it| (pool.feature.clone(), it.to_string()));
        if let Some((_, domain)) = claims().find(|claim| self.domains.contains(claim)) {
            let message = format!("an earlier section has this feature in {domain}; ignored");
            record.warn_of("NAME", message, report);
            return false;
        }
        self.features.insert(pool.feature.clone());
        self.domains.extend(claims());
        let TokenSource::Served(licences) = &pool.source else { return true };
        for (feature, domain) in claims() {
            for licence in licences {
                let claim = (domain.clone(), licence.clone());
                if let Some(other) = self.licences.insert(claim, feature.clone()) {
                    let message = format!(
                        "{other} also counts {} of {domain}, so both may promise one licence",
                        excerpt(licence)
                    );
                    record.warn_of("NAME", message, report);
                }
            }
        }
        true
    }
}

/// Makes the feature `name` a resource that all hosts share.
fn define(name: &ResourceName, record: &Record, cluster: &mut ClusterConfig, report: &mut Report) {
    let pool = Pool { hosts: List::all(), is_shared: true, value: None, reporters: Vec::new() };
    let resource =
        ResourceConfig { pools: vec![pool], ..ResourceConfig::new(ResourceKind::Numeric) };
    if cluster.resources.insert(name.clone(), resource).is_some() {
        let message = format!("lsf.shared also defines {name}; the feature takes its place");
        record.warn_of("NAME", message, report);
    }
}

/// The groups keep only the `scheduled` among the `declared` features.
fn feature_groups(
    file: &Sections,
    declared: &BTreeSet<ResourceName>,
    scheduled: &BTreeSet<ResourceName>,
    report: &mut Report,
) -> BTreeMap<String, Vec<ResourceName>> {
    let members = |text: &str, notes: &mut Notes| {
        let words = || values::unenclosed(text).split_whitespace();
        for word in words().filter(|word| !declared.contains(*word)) {
            let cause = notes.no_such("feature", word, declared);
            notes.skip(cause);
        }
        Ok(words().filter_map(|word| scheduled.get(word)).cloned().collect())
    };
    let mut groups = BTreeMap::new();
    for record in file.records(&FEATURE_GROUP, report) {
        record.require(&["NAME", "FEATURE_LIST"], report);
        let name = record.read("NAME", report, |name| match groups.contains_key(name) {
            true => Err("an earlier section has this name".into()),
            false => Ok(name.to_owned()),
        });
        groups.extend(name.zip(record.read_noting("FEATURE_LIST", report, members)));
    }
    groups
}
