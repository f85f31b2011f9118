//! `lsinfo`: lists the resources that a requirement can name, and the types and models of hosts.

use bstr::ByteSlice;
use muster_messages::resource_list::Model;
use muster_messages::resource_view::Kind;
use muster_messages::view_reply::Body;
use muster_messages::{ResourceList, ResourceQuery, ResourceView, view_request};

use super::style::{cells, fit};
use crate::commands::Command;
use crate::commands::options::{Operands, OptionSpec, Options, Syntax, honoured};
use crate::commands::report::{Failure, Report};
use crate::commands::site::Site;

pub(super) const COMMAND: Command = Command {
    name: "lsinfo",
    summary: "Lists the resources that -R can name, and the types and models of hosts.",
    syntax: Syntax { options: OPTIONS, operands: Operands::Anywhere("[resource]...") },
    after_refusal: "",
    run,
};

const OPTIONS: &[OptionSpec] = &[
    honoured("r", "", "The resources"),
    honoured("t", "", "The host types"),
    honoured("m", "", "The models that some host has"),
    honoured("M", "", "All models"),
    honoured("l", "", "Long form of the resources"),
    honoured("w", "", "Cut nothing"),
];

fn run(options: Options, site: &Site) -> Result<Report, Failure> {
    let [_, types, models] = sections(&options);
    let query =
        ResourceQuery { names: super::names(&options)?, with_types_and_models: types || models };
    let (query, mut report) = (view_request::Body::Resources(query), Report::default());
    let lists = super::ask(&site.client()?, query, &mut report, |body| match body {
        Body::Resources(list) => Some([list]),
        _ => None,
    })?;
    lists.iter().for_each(|list| show(&mut report, list, &options));
    Ok(report)
}

/// Whether it shows the resources, the types and the models.
fn sections(options: &Options) -> [bool; 3] {
    let resources = options.has("r") || !options.operands.is_empty();
    match [resources, options.has("t"), options.has("m") || options.has("M")] {
        [false, false, false] => [true; 3],
        chosen => chosen,
    }
}

pub(super) fn show(report: &mut Report, list: &ResourceList, options: &Options) {
    let [resources, types, models] = sections(options);
    if resources && options.has("l") {
        report.each(&list.resources, &[""], add_long);
    } else if resources {
        let rows = list.resources.iter().map(|it| resource_row(it, options.has("w")));
        report.table(options, "RESOURCE_NAME   TYPE   ORDER  DESCRIPTION", rows);
    }
    let mut add_section = |header, rows: Vec<String>| {
        if !report.stdout.is_empty() && !rows.is_empty() {
            report.line("");
        }
        report.table(options, header, rows);
    };
    if types {
        add_section("TYPE_NAME", list.host_types.clone());
    }
    if models {
        let shown = list.models.iter().filter(|model| model.is_in_use || options.has("M"));
        add_section("MODEL_NAME      CPU_FACTOR      ARCHITECTURE", shown.map(model_row).collect());
    }
}

fn resource_row(resource: &ResourceView, is_wide: bool) -> String {
    let name = fit(&resource.name, 13, is_wide);
    format!("{name} {}   {}", kind_and_order(resource), resource.description.as_bstr())
}

fn add_long(report: &mut Report, resource: &ResourceView) {
    let ResourceView { is_built_in, interval_seconds, is_released, is_consumable, .. } = *resource;
    let word = |holds| if holds { "Yes" } else { "No" };
    let flags = cells(8, [is_built_in, interval_seconds.is_some(), is_released].map(word));
    let (interval, consumable) = (interval_seconds.unwrap_or_default(), word(is_consumable));
    report.setting("RESOURCE_NAME", &resource.name);
    report.line(format!("DESCRIPTION: {}", resource.description.as_bstr()).trim_end());
    report.line("TYPE    ORDER   INTERVAL  BUILTIN  DYNAMIC  RELEASE  CONSUMABLE");
    report.line(format!("{} {interval:10}{flags} {consumable:>11}", kind_and_order(resource)));
}

fn kind_and_order(resource: &ResourceView) -> &'static str {
    match resource.kind() {
        Kind::Numeric if resource.is_increasing => "Numeric   Inc",
        Kind::Numeric => "Numeric   Dec",
        Kind::Boolean => "Boolean   N/A",
        Kind::String => " String   N/A",
    }
}

fn model_row(model: &Model) -> String {
    format!("{:19} {:6.2}      {}", model.name, model.cpu_factor, model.architectures.join(" "))
}
