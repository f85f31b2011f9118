//! Simulated hosts and users, for the benchmarks. `docs/performance.md` tells how they are used.

mod client;
mod farm;
mod host;
mod jobs;
mod users;

use clap::Parser;

/// Simulated hosts and users, for the benchmarks.
#[derive(Parser)]
#[command(name = "muster-load")]
enum Verb {
    /// Submit no-op jobs through a slave's socket, and print the seconds that it took
    Submit(client::Submissions),
    /// Submit no-op jobs one at a time, and print the seconds until each had ended
    RoundTrip(client::RoundTrips),
    /// Be many hosts, until standard input ends. Each line of it says how many jobs end a second
    Hosts(farm::Options),
    /// Submit the mixed load, as many users
    Users(users::Options),
}

fn main() -> anyhow::Result<()> {
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build();
    match Verb::parse() {
        Verb::Submit(submissions) => submissions.run(),
        Verb::RoundTrip(trips) => trips.run(),
        Verb::Hosts(options) => runtime()?.block_on(farm::run(options)),
        Verb::Users(options) => runtime()?.block_on(users::run(options)),
    }
}
