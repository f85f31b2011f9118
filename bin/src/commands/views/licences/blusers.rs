//! `blusers`: lists who has licences checked out, or the jobs that have tokens.

use jiff::tz::TimeZone;
use muster_messages::token_job_view::Holding;
use muster_messages::view_reply::Body;
use muster_messages::{CheckoutView, LicenceQuery, TokenJobView, view_request};
use muster_model::{ArrayIndex, ElementId, JobId};

use super::{FEATURES, row};
use crate::commands::options::{Operands, OptionSpec, Options, Syntax, honoured, refused};
use crate::commands::report::{Failure, Report};
use crate::commands::site::Site;
use crate::commands::views::style::or_dash;
use crate::commands::views::{self, names_after};
use crate::commands::{Command, clock};

pub const BLUSERS: Command = Command {
    name: "blusers",
    summary: "Lists who has licences checked out, in jobs or not, or the jobs that have tokens.",
    syntax: Syntax { options: OPTIONS, operands: Operands::None },
    after_refusal: "",
    run,
};

const OPTIONS: &[OptionSpec] = &[
    FEATURES,
    honoured("u", "users", "Only these users"),
    honoured("m", "hosts", "Only on these hosts"),
    honoured("l", "", "Also what no job has, and the displays and processes"),
    honoured("J", "", "The jobs that have tokens"),
    honoured("Lp", "projects", "With -J: only these licence projects"),
    refused("P", "", "Sum up by project"),
    refused("c", "clusters", "Only the jobs of these clusters"),
    refused("r", "", "Keep printing every few seconds"),
];

const HEADER: &str = "FEATURE  SERVICE_DOMAIN  USER   HOST    NLICS   NTASKS";

fn run(options: Options, site: &Site) -> Result<Report, Failure> {
    super::check_one_form(&options, &["J", "l"])?;
    if options.has("Lp") && !options.has("J") {
        return Err(Failure::Usage("-Lp needs -J".into()));
    }
    let (users, hosts) = (names_after("u", &options)?, names_after("m", &options)?);
    let (features, projects) = (super::by_feature(&options)?, names_after("Lp", &options)?);
    let query = LicenceQuery { users, hosts, projects, ..features.clone() };
    let (client, mut report) = (site.client()?, Report::default());
    if options.has("J") {
        let query = view_request::Body::TokenJobs(query);
        let jobs = views::ask(&client, query, &mut report, |body| match body {
            Body::TokenJobs(list) => Some(list.jobs),
            _ => None,
        })?;
        show_jobs(&mut report, &jobs, &clock::zone());
    } else {
        let query = view_request::Body::Checkouts(query);
        let checkouts = views::ask(&client, query, &mut report, |body| match body {
            Body::Checkouts(list) => Some(list.checkouts),
            _ => None,
        })?;
        show(&mut report, &checkouts, &options);
    }
    let mut report = report.or_notice("No licence usage found");
    // An unknown name has been complained of already.
    let pools = super::ask_pools(&client, features, &mut Report::default())?;
    super::note_doubts(&mut report, &pools);
    Ok(report)
}

pub fn show(report: &mut Report, checkouts: &[CheckoutView], options: &Options) {
    let short = |CheckoutView { feature, domain, user, host, tokens, jobs, .. }: &CheckoutView| {
        row([8, 15, 6, 7, 7, 0], [feature, domain, user, host, tokens, jobs])
    };
    let long = |checkout: &CheckoutView| {
        let (displays, pids) = (listed(&checkout.displays), listed(&checkout.pids));
        row([54, 7, 10, 0], [&short(checkout), &checkout.outside, &displays, &pids])
    };
    if options.has("l") {
        let header = format!("{HEADER} OTHERS  DISPLAYS   PIDS");
        report.table(options, &header, checkouts.iter().map(long));
    } else {
        report.table(options, HEADER, checkouts.iter().map(short));
    }
}

/// One word, so that scripts can split a row.
fn listed(items: &[impl ToString]) -> String {
    let items: Vec<_> = items.iter().map(ToString::to_string).collect();
    or_dash((!items.is_empty()).then(|| format!("({})", items.join(","))))
}

pub fn show_jobs(report: &mut Report, jobs: &[TokenJobView], zone: &TimeZone) {
    report.each(jobs, &[""], |report, job| {
        let id = ElementId { job: JobId(job.job), index: ArrayIndex(job.index) };
        let project = job.project.as_deref().unwrap_or("default");
        let started = clock::show(job.started, "%b %e %H:%M:%S", zone);
        report.line("JOBID   USER     HOST     PROJECT          CLUSTER        START_TIME");
        report.line(row(
            [7, 8, 8, 16, 14, 0],
            [&id, &job.user, &job.host, &project, &job.cluster, &started],
        ));
        report.line("RESOURCE        RUSAGE        SERVICE_DOMAIN   INUSE  EFFECTIVE_PROJECT");
        for Holding { feature, domain, declared, checked_out, account } in &job.holdings {
            let account = or_dash(account.as_ref());
            report
                .line(row([15, 13, 16, 6, 0], [feature, declared, domain, checked_out, &account]));
        }
    });
}
