//! The `-s` of `bhosts`, `lshosts` and `lsload`: the resources that hosts share.

use muster_messages::level_view::Value;
use muster_messages::view_reply::Body;
use muster_messages::{LevelView, PoolQuery, PoolView, view_request};

use super::style::{decimal, or_dash};
use crate::commands::options::Options;
use crate::commands::report::{Failure, Report};
use crate::commands::site::Site;

/// Which pools a command lists, if none is named.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Listed {
    /// Those that hold a number, with what jobs have set aside.
    Numeric,
    Static,
    Dynamic,
}

pub fn run(listed: Listed, options: &Options, site: &Site) -> Result<Report, Failure> {
    super::check_apart(options, "s", &["l", "R", "X"])?;
    let query = view_request::Body::Pools(PoolQuery { names: super::names(options)? });
    let mut report = Report::default();
    let pools = super::ask(&site.client()?, query, &mut report, |body| match body {
        Body::Pools(list) => Some(list.pools),
        _ => None,
    })?;
    show(&mut report, listed, &pools, options);
    Ok(report.or_notice(match listed {
        Listed::Numeric => "No numeric shared resource is defined",
        Listed::Static => "No static shared resource is defined",
        Listed::Dynamic => "No dynamic shared resource is defined",
    }))
}

pub fn show(report: &mut Report, listed: Listed, pools: &[PoolView], options: &Options) {
    let is_listed = |(pool, level): &(&PoolView, &LevelView)| match listed {
        _ if !options.operands.is_empty() => true,
        Listed::Numeric => !matches!(level.value, Some(Value::Text(_))),
        Listed::Static => !pool.is_dynamic,
        Listed::Dynamic => pool.is_dynamic,
    };
    let pools =
        pools.iter().filter_map(|pool| Some((pool, pool.level.as_ref()?))).filter(is_listed);
    if listed == Listed::Numeric {
        let header = "RESOURCE                 TOTAL       RESERVED       LOCATION";
        report.table(options, header, pools.map(|(pool, level)| scheduling_row(pool, level)));
    } else {
        let row = |(pool, level): (_, &LevelView)| {
            format!("{:25} {:>20}       {}", level.resource, value(level, |it| it), location(pool))
        };
        let header = "RESOURCE                                 VALUE       LOCATION";
        report.table(options, header, pools.map(row));
    }
}

/// `TOTAL` is what is left for further jobs, or, of a load, what there is with the jobs' share.
fn scheduling_row(pool: &PoolView, level: &LevelView) -> String {
    let allotted = level.allotted.unwrap_or_default();
    let total = value(level, |number| match pool.is_increasing {
        true => number + allotted,
        false => (number - allotted).max(number.min(0.0)),
    });
    let reserved = or_dash(level.allotted.map(decimal));
    format!("{:24} {total:11} {reserved:14} {}", level.resource, location(pool))
}

fn value(level: &LevelView, adjust: impl Fn(f64) -> f64) -> String {
    or_dash(level.value.as_ref().map(|value| match value {
        Value::Number(number) => decimal(adjust(*number)),
        Value::Text(text) => text.clone(),
    }))
}

fn location(pool: &PoolView) -> String {
    match &pool.hosts[..] {
        _ if pool.is_everywhere => "ALL".into(),
        [] => "-".into(),
        hosts => hosts.join(" "),
    }
}
