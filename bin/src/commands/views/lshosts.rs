//! `lshosts`: lists what the hosts are.

use muster_messages::host_view::Server;
use muster_messages::{HardwareView, HostAspect, HostView};
use muster_model::Size;

use super::chosen::{self, Cell, Fields, maybe, text, titled};
use super::pools::{self, Listed};
use super::style::{Style, cells, fit, or_dash};
use super::{hosts, levels};
use crate::commands::Command;
use crate::commands::options::{Operands, OptionSpec, Options, Syntax, honoured, refused};
use crate::commands::report::{Failure, Report};
use crate::commands::site::Site;

pub(super) const COMMAND: Command = Command {
    name: "lshosts",
    summary: "Lists the hosts, with their hardware and their Boolean resources.",
    syntax: Syntax { options: OPTIONS, operands: Operands::Anywhere("[host | group]...") },
    after_refusal: "",
    run,
};

const OPTIONS: &[OptionSpec] = &[
    honoured("w", "", "Cut nothing"),
    honoured("noheader", "", "Leave out the header"),
    chosen::FORMAT,
    chosen::JSON,
    honoured("l", "", "Long form, with disks and the site's static resources"),
    honoured("R", "requirement", "Hosts that meet its select[...] under some load"),
    honoured("s", "", "List the static shared resources, or those named, in place of hosts"),
    refused("gpu", "", "GPUs"),
    refused("T", "", "Sockets, cores and threads"),
    refused("a", "", "Hosts that have been given back to a cloud"),
];

pub(super) static FIELDS: Fields<HostView> = Fields {
    command: "lshosts",
    noun: "HOSTS",
    fields: &[
        titled("HOST_NAME/hname", 20, |it| text(&it.name)),
        titled("type", 10, |it| text(or_unknown(&hardware(it).host_type))),
        titled("model", 10, |it| text(or_unknown(&hardware(it).model))),
        titled("cpuf", 10, |it| text(format!("{:.1}", it.cpu_factor))),
        titled("ncpus", 8, |it| maybe(Some(hardware(it).cpus).filter(|cpus| *cpus > 0))),
        titled("ndisks", 8, |it| {
            maybe(Some(hardware(it)).filter(|it| it.cpus > 0).map(|it| it.disks))
        }),
        titled("maxmem", 10, |it| size_cell(hardware(it).memory_bytes)).with_unit(),
        titled("maxswp", 10, |it| size_cell(hardware(it).swap_bytes)).with_unit(),
        titled("maxtmp", 10, |it| size_cell(hardware(it).tmp_bytes)).with_unit(),
        titled("server", 10, |it| text(server(it))),
        titled("RESOURCES/res", 20, |it| text(format!("({})", hardware(it).flags.join(" ")))),
    ],
};

fn run(options: Options, site: &Site) -> Result<Report, Failure> {
    let chosen = FIELDS.choose(&options)?;
    if options.has("s") {
        return pools::run(Listed::Static, &options, site);
    }
    let mut report = Report::default();
    let hosts = hosts::fetch(HostAspect::Hardware, &options, site, &mut report)?;
    let style = Style::new(site.size_unit());
    match chosen {
        Some(chosen) => chosen.show(&mut report, &hosts, &options, &style),
        None => show(&mut report, &hosts, &options, &style),
    }
    Ok(report.or_notice(hosts::notice(&options)))
}

pub(super) fn show(report: &mut Report, hosts: &[HostView], options: &Options, style: &Style) {
    if options.has("l") {
        return report.each(hosts, &[""], |report, host| add_long(report, host, style));
    }
    let names = |name: &str, host_type: &str, model: &str| match options.has("w") {
        true => format!("{name:25} {host_type:>10} {model:>11}"),
        false => format!("{} {host_type:>7.7} {model:>8.8}", fit(name, 11, false)),
    };
    let row = |host: &HostView| {
        let hardware = hardware(host);
        let names = names(&host.name, or_unknown(&hardware.host_type), or_unknown(&hardware.model));
        let sizes = [hardware.memory_bytes, hardware.swap_bytes].map(|bytes| size(bytes, style));
        let (cpus, sizes, flags) = (cpus(&hardware), cells(6, sizes), hardware.flags.join(" "));
        format!("{names} {:5.1} {cpus:>5}{sizes} {:>6} ({flags})", host.cpu_factor, server(host))
    };
    let header =
        names("HOST_NAME", "type", "model") + "  cpuf ncpus maxmem maxswp server RESOURCES";
    report.table(options, &header, hosts.iter().map(row));
}

fn add_long(report: &mut Report, host: &HostView, style: &Style) {
    let hardware = hardware(host);
    let (host_type, model) = (or_unknown(&hardware.host_type), or_unknown(&hardware.model));
    let sizes = [hardware.memory_bytes, hardware.swap_bytes, hardware.tmp_bytes];
    let rest = sizes
        .map(|bytes| size(bytes, style))
        .into_iter()
        .chain(["0", server(host)].map(Into::into));
    let (cpus, disks) = (cpus(&hardware), or_dash((hardware.cpus > 0).then_some(hardware.disks)));
    report.setting("HOST_NAME", &host.name);
    report.line("type             model  cpuf ncpus ndisks maxmem maxswp maxtmp rexpri server");
    report.line(format!(
        "{host_type:10} {model:>11} {:5.1} {cpus:>5} {disks:>6}{}",
        host.cpu_factor,
        cells(6, rest)
    ));
    let own = host.levels.iter().map(|level| [level.resource.clone(), style.level(level)]);
    levels::add_columns(report, ["", ""], own);
    report.line("");
    report.line(match hardware.flags.join(" ").as_str() {
        "" => "RESOURCES: Not defined".into(),
        flags => format!("RESOURCES: ({flags})"),
    });
    report.setting("RUN_WINDOWS", "(always open)");
}

fn hardware(host: &HostView) -> HardwareView {
    host.hardware.clone().unwrap_or_default()
}

fn size_cell(bytes: u64) -> Cell {
    if bytes > 0 { Cell::Size(Size(bytes)) } else { Cell::Missing }
}

fn or_unknown(name: &str) -> &str {
    if name.is_empty() { "UNKNOWN" } else { name }
}

fn cpus(hardware: &HardwareView) -> String {
    or_dash(Some(hardware.cpus).filter(|cpus| *cpus > 0))
}

fn size(bytes: u64, style: &Style) -> String {
    or_dash((bytes > 0).then(|| style.size(bytes as f64)))
}

fn server(host: &HostView) -> &'static str {
    match host.server() {
        Server::Yes => "Yes",
        Server::No => "No",
        Server::Dynamic => "Dyn",
    }
}
