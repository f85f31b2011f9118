//! What `lsinfo` shows, and the `-s` of the commands that list hosts.

use std::collections::BTreeSet;

use muster_messages::resource_list::Model;
use muster_messages::resource_view::Kind;
use muster_messages::view_reply::Body;
use muster_messages::{
    LevelView, PoolList, PoolQuery, PoolView, ResourceList, ResourceQuery, ResourceView,
};
use muster_model::bounds::HEARTBEAT;
use muster_model::{Attribute, HostModel, List, Resource, ResourceConfig, ResourceKind};
use muster_scheduler::SharedPool;

use super::parts::texts;
use super::{Answer, Picked, Viewer, levels, unknown};

const ATTRIBUTES: [(Attribute, &str); 3] = [
    (Attribute::Type, "Host type"),
    (Attribute::Model, "Host model"),
    (Attribute::Host, "Host name"),
];

impl Viewer<'_> {
    pub(super) fn pools(&self, query: &PoolQuery) -> Answer {
        let shared = self.config.resources.iter().filter(|(_, it)| it.is_shared());
        Picked::among(shared, |(name, _)| name.as_str(), &query.names, "No such shared resource")?
            .answer(
                |(name, config)| self.survey.pools_of(name).into_iter().map(|it| pool(it, config)),
                |pools| Body::Pools(PoolList { pools }),
            )
    }

    pub(super) fn resources(&self, query: &ResourceQuery) -> Answer {
        let numbers = Resource::BUILT_IN.into_iter().map(|(it, _, text)| self.built_in(&it, text));
        let attributes = ATTRIBUTES.into_iter().map(|(attribute, description)| ResourceView {
            name: attribute.name().into(),
            kind: Kind::String.into(),
            description: description.into(),
            is_built_in: true,
            ..ResourceView::default()
        });
        let own = self.config.resources.iter().map(|(name, config)| site(name.as_str(), config));
        let all = numbers.chain(attributes).chain(own);
        let picked = Picked::among(all, |it| &it.name, &query.names, "No such resource")?;
        let kinds = query.with_types_and_models.then(|| self.types_and_models());
        let list = ResourceList { resources: picked.items, ..kinds.unwrap_or_default() };
        Ok(unknown(picked.complaints).chain([Body::Resources(list)]).collect())
    }

    fn built_in(&self, resource: &Resource, description: &str) -> ResourceView {
        let is_dynamic = resource.is_load_index() || *resource == Resource::FreeSlots;
        ResourceView {
            name: resource.to_string(),
            kind: Kind::Numeric.into(),
            description: description.into(),
            is_built_in: true,
            interval_seconds: is_dynamic.then_some(HEARTBEAT.as_secs()),
            is_increasing: self.config.is_increasing(resource),
            is_consumable: resource.is_load_index(),
            is_released: false,
        }
    }

    /// Those of `lsf.shared`, and then those that only hosts have named.
    fn types_and_models(&self) -> ResourceList {
        let hosts = self.state.hosts().iter().filter_map(|(name, _)| self.survey.host(name));
        let (types, models): (BTreeSet<_>, BTreeSet<_>) =
            hosts.map(|it| (it.profile().host_type.name(), it.profile().model.as_str())).unzip();
        let files = &self.config.hosts;
        let is_new_type = |name: &&str| {
            !name.is_empty() && !files.types.iter().any(|it| it.eq_ignore_ascii_case(name))
        };
        let is_new_model = |name: &&&str| {
            !name.is_empty() && !files.models.iter().any(|it| it.name.eq_ignore_ascii_case(name))
        };
        let declared =
            files.models.iter().map(|HostModel { name, cpu_factor, architectures }| Model {
                name: name.clone(),
                cpu_factor: cpu_factor.0,
                architectures: architectures.clone(),
                is_in_use: models.iter().any(|it| it.eq_ignore_ascii_case(name)),
            });
        let detected = models.iter().filter(is_new_model).map(|name| Model {
            name: name.to_string(),
            cpu_factor: 1.0,
            architectures: texts([name]),
            is_in_use: true,
        });
        let declared_types = files.types.iter().map(String::as_str);
        ResourceList {
            resources: Vec::new(),
            host_types: texts(declared_types.chain(types.into_iter().filter(is_new_type))),
            models: declared.chain(detected).collect(),
        }
    }
}

fn pool(pool: SharedPool, config: &ResourceConfig) -> PoolView {
    let is_everywhere = matches!(&config.pools[..], [only] if only.hosts == List::all());
    PoolView {
        level: Some(LevelView {
            resource: pool.name.to_string(),
            value: pool.value.map(levels::level),
            allotted: config.is_consumable.then_some(pool.allotted),
            passes_threshold: false,
        }),
        is_dynamic: config.interval.is_some(),
        is_increasing: config.is_increasing,
        is_everywhere,
        hosts: if is_everywhere { Vec::new() } else { texts(pool.hosts) },
    }
}

fn site(name: &str, config: &ResourceConfig) -> ResourceView {
    let kind = match config.kind {
        ResourceKind::Numeric => Kind::Numeric,
        ResourceKind::Boolean => Kind::Boolean,
        ResourceKind::String => Kind::String,
    };
    ResourceView {
        name: name.into(),
        kind: kind.into(),
        description: config.description.to_vec(),
        is_built_in: false,
        interval_seconds: config.interval.map(|interval| interval.as_secs()),
        is_increasing: config.is_increasing,
        is_consumable: config.is_consumable,
        is_released: config.is_consumable && config.is_released,
    }
}
