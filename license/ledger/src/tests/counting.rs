//! Whose each checkout is, and what is left for jobs.

use muster_model::{Elapsed, Fraction, Licences, Tokens};

use super::{checkout, element, licences, server, status, suspect};
use crate::{Checkout, Evidence, Ledger, Poll, Status, Supply, Suspect};

struct Books {
    licences: Licences,
    ledger: Ledger,
    now: u64,
}

impl Books {
    /// The server `one` has ten tokens, and has been seen with none in use.
    fn new() -> Self {
        let mut books = Self { licences: licences(), ledger: Ledger::default(), now: 0 };
        books.poll(&[], &[]);
        books
    }

    fn record(&mut self, address: &str, status: &Status, suspects: &[Suspect]) {
        self.now += 10;
        let (server, began, ended) = (&server(address), Elapsed(self.now), Elapsed(self.now + 1));
        self.ledger.record(&self.licences, &Poll { server, began, ended, status, suspects });
    }

    fn poll(&mut self, checkouts: &[Checkout], suspects: &[Suspect]) {
        self.record("one", &status(10, checkouts), suspects);
    }

    fn supply(&self) -> Supply {
        self.ledger.supply(&self.licences.pools[0])
    }

    /// What is outside, and then what the jobs 1 and 2 have.
    fn tally(&self) -> [u32; 3] {
        let of = |job| self.ledger.checked_out(&self.licences.pools[0], element(job)).0;
        [self.supply().outside.0, of(1), of(2)]
    }

    fn evidence(&self) -> Vec<Evidence> {
        self.ledger.tied(&self.licences.pools[0]).map(|(.., it)| it.holder.unwrap().1).collect()
    }
}

#[test]
fn nothing_is_supplied_before_the_first_good_poll() {
    let (licences, mut ledger) = (licences(), Ledger::default());
    ledger.fail(&server("one"), "down".into());
    assert_eq!(ledger.supply(&licences.pools[0]), Supply { is_blind: true, ..Supply::default() });
}

#[test]
fn a_checkout_is_its_jobs_by_user_and_host_and_else_outside() {
    let mut books = Books::new();
    let places = ["ann@A.example.com", "ann@desk", "bob@a"];
    let checkouts: Vec<_> = places.iter().zip(1..).map(|(it, id)| checkout(it, id, None)).collect();
    books.poll(&checkouts, &[suspect(1, "ann@a", 1)]);
    assert_eq!((books.tally(), books.supply().tokens), ([2, 1, 0], Tokens(8)));
    assert_eq!(books.evidence(), [Evidence::Alone]);
}

#[test]
fn a_process_id_tells_two_jobs_and_a_login_apart() {
    let mut books = Books::new();
    let listed = |job, pid| Suspect {
        pids: vec![pid],
        sampled: Some(Elapsed(99)),
        ..suspect(job, "ann@a", 1)
    };
    books.poll(
        &[checkout("ann@a", 1, Some(22)), checkout("ann@a", 2, Some(7))],
        &[listed(1, 11), listed(2, 22)],
    );
    assert_eq!((books.tally(), books.evidence()), ([1, 0, 1], vec![Evidence::Process]));
}

#[test]
fn what_was_checked_out_before_a_job_started_is_not_its_own() {
    let mut books = Books::new();
    let login = [checkout("ann@a", 1, None)];
    books.poll(&login, &[]);
    books.poll(&login, &[Suspect { started: Elapsed(books.now + 5), ..suspect(1, "ann@a", 1) }]);
    assert_eq!(books.tally(), [1, 0, 0]);
}

#[test]
fn promises_are_filled_before_any_job_is_overdrawn() {
    let mut books = Books::new();
    let checkouts = [1, 2, 3].map(|handle| checkout("ann@a", handle, None));
    let suspects = [suspect(1, "ann@a", 1), suspect(2, "ann@a", 1)];
    books.poll(&checkouts[..2], &suspects);
    assert_eq!(books.tally(), [0, 1, 1]);
    books.poll(&checkouts, &suspects);
    assert_eq!(books.tally(), [0, 2, 1]);
    books.ledger.depart(&books.licences, element(1), true);
    assert_eq!(books.tally(), [1, 0, 1], "the excess may not have been its own");
}

#[test]
fn a_finished_jobs_token_is_free_at_once_unless_it_was_lost_or_the_site_waits() {
    for (is_gone, reuses_at_once, outside) in [(true, true, 0), (false, true, 1), (true, false, 1)]
    {
        let mut books = Books::new();
        books.licences.pools[0].reuses_at_once = reuses_at_once;
        books.poll(&[checkout("ann@a", 1, None)], &[suspect(1, "ann@a", 1)]);
        books.ledger.depart(&books.licences, element(1), is_gone);
        assert_eq!(books.tally(), [outside, 0, 0]);
    }
}

#[test]
fn a_licence_that_comes_back_is_taken_to_be_the_stopped_jobs() {
    let mut books = Books::new();
    let checkouts = [1, 2].map(|handle| checkout("ann@a", handle, None));
    books.poll(&checkouts, &[suspect(1, "ann@a", 1), suspect(2, "ann@a", 1)]);
    let stopped = Suspect { is_paused: true, ..suspect(1, "ann@a", 1) };
    books.poll(&checkouts[..1], &[stopped, suspect(2, "ann@a", 1)]);
    assert_eq!(books.tally(), [0, 0, 1]);
}

fn recalled(suspect: Suspect, is_released: bool) -> Suspect {
    let recall = Some(muster_model::Recall { since: Elapsed(0), is_released });
    Suspect { is_paused: true, recall, ..suspect }
}

#[test]
fn a_victim_that_was_seen_with_some_of_its_tokens_may_have_kept_them_all() {
    let (mut books, checkouts) = (Books::new(), [1, 2].map(|it| checkout("ann@a", it, None)));
    books.poll(&checkouts[..1], &[suspect(1, "ann@a", 2)]);
    books.poll(&checkouts, &[recalled(suspect(1, "ann@a", 2), false), suspect(2, "ann@a", 1)]);
    assert_eq!(books.tally(), [0, 2, 0]);
}

#[test]
fn a_checkout_that_a_victim_may_have_made_is_not_taken_for_its_neighbours() {
    let checkouts = [checkout("ann@a", 1, None)];
    for seen_earlier in [&checkouts[..], &[]] {
        let mut books = Books::new();
        books.poll(seen_earlier, &[suspect(1, "ann@a", 1), suspect(2, "ann@a", 1)]);
        for is_released in [false, true] {
            let victim = recalled(suspect(2, "ann@a", 1), is_released);
            books.poll(&checkouts, &[suspect(1, "ann@a", 1), victim]);
            assert_eq!((books.tally(), books.evidence()), ([0, 0, 1], vec![Evidence::Guess]));
        }
    }
}

#[test]
fn a_first_poll_counts_what_a_victim_has_kept_before_its_processes_are_listed() {
    let mut books = Books { ledger: Ledger::default(), ..Books::new() };
    let checkouts = [checkout("ann@a", 1, Some(11)), checkout("bob@a", 2, Some(22))];
    let stopped = Suspect { is_paused: true, ..suspect(2, "bob@a", 1) };
    books.poll(&checkouts, &[recalled(suspect(1, "ann@a", 1), true), stopped]);
    assert_eq!(books.tally(), [1, 1, 0]);
}

#[test]
fn a_failed_poll_keeps_the_figures_and_their_age_while_another_server_goes_on() {
    let mut books = Books::new();
    books.poll(&[checkout("bob@desk", 1, None)], &[]);
    let before = books.supply();
    books.ledger.fail(&server("one"), "hung".into());
    assert_eq!(books.supply(), Supply { is_blind: true, ..before });
    books.record("two", &status(5, &[]), &[]);
    assert_eq!((books.supply().tokens, books.supply().as_of), (Tokens(14), Some(Elapsed(30))));
    let health = books.ledger.health(&books.licences, &books.licences.pools[0]);
    assert_eq!((health[0].trouble, health[0].as_of), (Some("hung"), before.as_of));
}

#[test]
fn a_licence_is_gone_only_when_several_whole_answers_have_left_it_out() {
    let mut books = Books::new();
    let mut answer = |status: Status| {
        books.record("one", &status, &[]);
        books.supply().tokens.0
    };
    let with_gap = || Status { gap: Some("the vendor daemon is down".into()), ..Status::default() };
    assert_eq!([(); 4].map(|()| answer(with_gap())), [10; 4]);
    assert_eq!([(); 3].map(|()| answer(Status::default())), [10, 10, 0]);
}

#[test]
fn outside_use_comes_out_of_the_part_that_is_set_aside_for_it() {
    for (outside, tokens) in [(1, 8), (3, 7)] {
        let mut books = Books::new();
        books.licences.pools[0].portion.workload = Fraction(8, 10);
        books.poll(&(0..outside).map(|it| checkout("bob@desk", it, None)).collect::<Vec<_>>(), &[]);
        assert_eq!(books.supply().tokens, Tokens(tokens));
    }
}
