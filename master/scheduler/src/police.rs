//! Stops the attempts that may not go on, and says when a suspended one may.

use std::cmp::Reverse;

use muster_model::{ElementId, Eviction, QueueConfig, SuspensionCause, Termination};
use muster_state::Decision;

use crate::books::Books;
use crate::farm::{Draft, Drawn, Farm, Host, HostId, HostValues, Tenant, Tenure};
use crate::timeline::{Outlook, Row, Stock, Tally, Window};

/// An attempt has its place already, so it yields to no earmark: one might be waiting for it to end.
pub(crate) const RESUMING: Window =
    Window { outlook: Outlook::Resuming, earmarks: 0, ..Window::PRESENT };

/// Looks at one attempt or load that has changed, and says whether there was one. When a window or
/// a reservation turns, the farm is made anew, and so all have changed.
pub(crate) fn police(farm: &mut Farm, books: &Books, decisions: &mut Vec<Decision>) -> bool {
    if let Some(element) = farm.unpoliced.elements.pop_first() {
        decisions.extend(enforce_calendar(farm, element));
        decisions.extend(follow_recall(farm, books, element));
    } else if let Some(name) = farm.unpoliced.hosts.pop_first() {
        decisions.extend(farm.hosts.named(&name).map(|it| it.id).and_then(|it| relieve(farm, it)));
    } else {
        return false;
    }
    true
}

/// Whether nothing but a lack of room could keep a suspended attempt from resuming.
pub(crate) fn is_due_to_resume(farm: &Farm, element: ElementId) -> bool {
    let tenant = farm.tenants.all.get(&element).filter(|tenant| tenant.attempt.kill.is_none());
    let tenant = tenant.filter(|tenant| !tenant.is_giving_back() && !farm.doubts_tokens_of(tenant));
    let Some((tenant, suspension)) = tenant.and_then(|it| Some((it, it.attempt.suspension?)))
    else {
        return false;
    };
    let queue = farm.queue(&tenant.spec.queue);
    let is_ready = |host: &Host| {
        let is_calm = || may_act(farm, host) && is_calm(farm, host, queue);
        !farm.calendar.clears(&host.name)
            && (host.load.is_some() || !host.is_member)
            && (suspension.cause != SuspensionCause::Load || is_calm())
    };
    queue.is_none_or(|queue| is_in_window(farm, queue))
        && tenant.hosts.iter().all(|host| is_ready(&farm.hosts[*host]))
}

/// Resumes an attempt that is due to, and lacks nothing.
pub(crate) fn resume(farm: &mut Farm, element: ElementId) -> Decision {
    let tenant = &farm.tenants.all[&element];
    if tenant.attempt.suspension.is_some_and(|it| it.cause == SuspensionCause::Load) {
        tenant.hosts.clone().into_iter().for_each(|host| note_act(farm, host));
    }
    farm.resume(element)
}

/// A victim's promise ends once a poll has begun after it stopped, since it can then check out
/// nothing that the polls do not show. One that takes too long is left alone for good, but it is
/// not to blame for a server that is slow or silent.
fn follow_recall(farm: &mut Farm, books: &Books, element: ElementId) -> Option<Decision> {
    let tenant = farm.tenants.all.get(&element).filter(|tenant| tenant.attempt.kill.is_none())?;
    let recall = tenant.attempt.recall.filter(|_| tenant.is_giving_back())?;
    let is_polled = |stopped| {
        let pools = tenant.stakes.iter().map(|stake| stake.grant.pool);
        let mut served = pools.filter(|pool| farm.terms(*pool).is_served());
        served.all(|pool| farm.pools.get(pool).supply.as_of > Some(stopped))
    };
    let unseen = books.stopped(element, &tenant.attempt).filter(|_| !recall.is_released);
    if unseen.is_some_and(is_polled) {
        return Some(farm.release(element));
    }
    let deadline = farm.recall_deadline(&tenant.attempt, &tenant.stakes)?;
    let is_blind = tenant.stakes.iter().any(|it| farm.pools.get(it.grant.pool).supply.is_blind);
    match unseen {
        _ if farm.now.elapsed < deadline => None,
        Some(_) => is_blind.then(|| farm.excuse(element)),
        None => Some(farm.spare(element)),
    }
}

fn enforce_calendar(farm: &mut Farm, element: ElementId) -> Option<Decision> {
    let tenant = farm.tenants.all.get(&element).filter(|tenant| tenant.attempt.kill.is_none())?;
    let is_bound = tenant.spec.reservation.as_ref().is_some_and(|it| !it.is_open);
    if is_bound && !matches!(farm.calendar.tenure(&tenant.spec), Tenure::Within) {
        return Some(farm.end(element, Termination::Deadline));
    }
    if tenant.attempt.never_suspends {
        return None;
    }
    let closed = farm.queue(&tenant.spec.queue).filter(|queue| !is_in_window(farm, queue));
    let is_cleared = || tenant.attempt.shares.iter().any(|share| farm.calendar.clears(&share.host));
    let (cause, eviction) = match closed {
        Some(queue) => (SuspensionCause::Window, queue.evictions.window),
        None => is_cleared().then_some((SuspensionCause::Reservation, Eviction::Suspend))?,
    };
    (tenant.is_busy() || eviction != Eviction::Suspend)
        .then(|| farm.evict(element, cause, eviction))
}

/// Stops one attempt on a host that is too busy: the youngest of the lowest queue.
fn relieve(farm: &mut Farm, id: HostId) -> Option<Decision> {
    let host = &farm.hosts[id];
    let load = host.load.as_ref().filter(|_| may_act(farm, host))?;
    let queues =
        host.tenants.iter().filter_map(|(queue, elements)| Some((farm.queue(queue)?, elements)));
    let strained = queues.filter(|(queue, _)| is_strained(farm, host, queue));
    let tenants =
        strained.flat_map(|(queue, elements)| elements.iter().map(move |it| (queue, *it)));
    let is_busy = |element: &ElementId| {
        let tenant = &farm.tenants.all[element];
        tenant.is_busy() && tenant.attempt.stop.is_none()
    };
    let may_suspend = |element: &ElementId| !farm.tenants.all[element].attempt.never_suspends;
    let (queue, element) = tenants.filter(|(_, it)| is_busy(it) && may_suspend(it)).min_by_key(
        |(queue, element)| {
            (queue.priority, Reverse((farm.tenants.all[element].attempt.started.elapsed, *element)))
        },
    )?;
    // With nobody else to disturb, stopping the only job would help no one.
    let is_alone = host.elements().filter(is_busy).count() == 1;
    if is_alone && (load.logins == 0 || load.idle_minutes >= 1.0) {
        return None;
    }
    let eviction = queue.evictions.load;
    note_act(farm, id);
    Some(farm.evict(element, SuspensionCause::Load, eviction))
}

fn is_in_window(farm: &Farm, queue: &QueueConfig) -> bool {
    queue.run_windows.is_open(farm.now.wall, farm.config().zone)
}

fn is_strained(farm: &Farm, host: &Host, queue: &QueueConfig) -> bool {
    let values = HostValues::measured(farm, host);
    host.thresholds().iter().chain(&queue.thresholds).any(|it| values.passes(it, it.stop))
        || queue.stop_condition.as_ref().is_some_and(|it| it.meaning.truth(&values) == Some(true))
}

fn is_calm(farm: &Farm, host: &Host, queue: Option<&QueueConfig>) -> bool {
    let (values, Some(queue)) = (HostValues::measured(farm, host), queue) else { return true };
    let mut thresholds = host.thresholds().iter().chain(&queue.thresholds);
    let is_low = match &queue.resume_condition {
        Some(condition) => condition.meaning.truth(&values) == Some(true),
        None => !thresholds.any(|threshold| values.passes(threshold, threshold.schedule)),
    };
    is_low && !is_strained(farm, host, queue)
}

/// The load needs time to show what the last act did.
fn may_act(farm: &Farm, host: &Host) -> bool {
    let interval = farm.config().parameters.load_interval;
    host.last_load_act.is_none_or(|last| farm.now.elapsed.since(last) >= interval)
}

fn note_act(farm: &mut Farm, host: HostId) {
    let now = farm.now.elapsed;
    farm.hosts.update(host, |host| host.last_load_act = Some(now));
}

/// What it lent or gave back, and must have again in order to resume.
pub(crate) fn arrears(farm: &Farm, tenant: &Tenant) -> Draft {
    let allowances = farm.allowances(&tenant.spec, &RESUMING);
    let mut draft = farm.redraft(&tenant.asker, &tenant.attempt, &tenant.hosts, &allowances);
    for kept in tenant.claims.iter().filter(|claim| !claim.is_lent) {
        match draft.drawn.get_mut(&kept.stock) {
            Some(drawn) if kept.stock.row.pool().is_some() && drawn.amount > kept.amount => {
                drawn.amount -= kept.amount;
            }
            _ => _ = draft.drawn.remove(&kept.stock),
        }
    }
    draft
}

/// The part of its `arrears` that is not there.
pub(crate) fn lacks(farm: &Farm, arrears: &Draft) -> Vec<(Stock, Drawn)> {
    let is_lacking = |(stock, drawn): &(&Stock, &Drawn)| {
        // A host or a limit that has shrunk stops no attempt, so it may have all that it started with.
        let own = match stock.row {
            Row::Tokens(_, Tally::Barred) => return false,
            Row::Resource(_) | Row::Tokens(_, Tally::All | Tally::Unbooked) => 0,
            _ => drawn.claimed(),
        };
        drawn.claimed() > drawn.capacity.max(own).saturating_sub(farm.taken(stock, &RESUMING))
    };
    arrears.drawn.iter().filter(is_lacking).map(|(stock, it)| (stock.clone(), *it)).collect()
}

/// Whether it has its place back, and lacks only what it gave back and can gather again.
pub(crate) fn is_nearly_resumed(tenant: &Tenant, lacks: &[(Stock, Drawn)]) -> bool {
    lacks.iter().all(|(stock, drawn)| {
        let is_lent = tenant.claims.iter().any(|held| held.is_lent && held.stock == *stock);
        drawn.claimed() <= drawn.capacity && !is_lent
    })
}
