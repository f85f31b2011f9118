//! `blhosts` and `blparams`, and the forms of `blinfo` that are about no feature.

use bstr::ByteSlice;
use muster_messages::licence_setup_view::{Domain, Project, Setting};
use muster_messages::view_reply::Body;
use muster_messages::{LicenceSetupQuery, LicenceSetupView, view_request};

use super::{NO_FEATURE, row};
use crate::commands::options::{Operands, Options, Syntax};
use crate::commands::report::{Failure, Report};
use crate::commands::site::Site;
use crate::commands::{Command, views};

pub const BLHOSTS: Command = Command {
    name: "blhosts",
    summary: "Names the master that polls the licence servers, and those that would take over.",
    syntax: Syntax { options: &[], operands: Operands::None },
    after_refusal: "",
    run: |_, site| run(site, add_hosts, "No master found"),
};

pub const BLPARAMS: Command = Command {
    name: "blparams",
    summary: "Lists the settings of licence scheduling that are in force.",
    syntax: Syntax { options: &[], operands: Operands::None },
    after_refusal: "",
    run: |_, site| run(site, add_settings, NO_FEATURE),
};

pub(super) fn run(
    site: &Site,
    show: fn(&mut Report, &LicenceSetupView),
    notice: &str,
) -> Result<Report, Failure> {
    let query = view_request::Body::LicenceSetup(LicenceSetupQuery {});
    let mut report = Report::default();
    let setups = views::ask(&site.client()?, query, &mut report, |body| match body {
        Body::LicenceSetup(setup) => Some([setup]),
        _ => None,
    })?;
    setups.iter().for_each(|setup| show(&mut report, setup));
    Ok(report.or_notice(notice))
}

pub fn add_hosts(report: &mut Report, setup: &LicenceSetupView) {
    report.line("Licences are scheduled on:");
    report.line(format!("master: {}", setup.leader_host));
    if !setup.standby_hosts.is_empty() {
        report.line(format!("slave: {}", setup.standby_hosts.join(" ")));
    }
}

pub fn add_settings(report: &mut Report, setup: &LicenceSetupView) {
    report.each(&setup.sections, &[""], |report, section| {
        report.line(&section.title);
        for Setting { keyword, value } in &section.settings {
            report.line(format!("  {keyword} = {value}"));
        }
    });
}

pub fn add_projects(report: &mut Report, setup: &LicenceSetupView) {
    let line = |Project { name, priority, description }: &Project| {
        row([23, 9, 0], [name, priority, &description.as_bstr()])
    };
    let header = "PROJECT                 PRIORITY  DESCRIPTION";
    report.table(&Options::default(), header, setup.projects.iter().map(line));
}

pub fn add_domains(report: &mut Report, setup: &LicenceSetupView) {
    let line = |Domain { name, servers }: &Domain| {
        let servers = servers.iter().map(|server| format!("({})", server.replace(',', " ")));
        row([15, 0], [name, &servers.collect::<Vec<_>>().join(" ")])
    };
    let header = "SERVICE_DOMAIN  LIC_SERVERS";
    report.table(&Options::default(), header, setup.domains.iter().map(line));
}
