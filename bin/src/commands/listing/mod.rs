//! What `bjobs`, `bhist` and `bacct` share: asking for jobs, and the words for what they show.

pub mod long;
pub mod period;
pub mod states;

mod pieces;
mod row;
#[cfg(test)]
pub mod samples;
mod style;

use muster_messages::{JobPage, JobReference, reply, request};

pub use self::pieces::Pieces;
pub use self::row::{Row, ended};
pub use self::style::Style;
use super::client::ClientError;
use super::report::{Failure, Report};
use super::site::Site;

/// A command's output while it is being made. It takes each page as it comes, so that a million
/// jobs cost no more memory than their text.
pub trait Listing {
    fn add(&mut self, row: &Row);

    /// `missing` are the named jobs that the cluster does not know.
    fn finish(self, missing: &[JobReference]) -> Report;
}

/// Nothing is printed before the last page has come, and a retry begins a new listing. So a break
/// neither drops nor doubles a job.
pub fn list<Output: Listing>(
    site: &Site,
    body: request::Body,
    style: &Style,
    begin: impl Fn() -> Output,
) -> Result<Report, Failure> {
    let add = |(listing, missing): &mut (Output, Vec<_>), body| {
        let reply::Body::Jobs(page) = body else { return Err(ClientError::UnexpectedReply) };
        add_page(listing, &page, style);
        missing.extend(page.not_found);
        Ok(())
    };
    let (listing, missing) = site.client()?.fold(body, || (begin(), Vec::new()), add)?;
    Ok(listing.finish(&missing))
}

fn add_page(listing: &mut impl Listing, page: &JobPage, style: &Style) {
    for job in &page.jobs {
        job.elements.iter().for_each(|element| listing.add(&Row { job, element, style }));
    }
}
