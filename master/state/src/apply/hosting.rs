//! The jobs that peers hand over.

use muster_model::{
    ArrayIndex, ClusterName, Control, ElementId, HandoffNumber, IndexSet, JobId, LinkId, Order,
    Remark, Standing, Termination, UserName,
};
use muster_multicluster::{Guest, Incoming};

use super::Applying;
use crate::{Arrival, Change, Selected, Verdict};

impl Applying<'_> {
    pub(super) fn receive(
        &mut self,
        (cluster, link): (ClusterName, LinkId),
        arrivals: Vec<(HandoffNumber, Arrival)>,
    ) -> Verdict {
        if self.state.peers.get(&cluster).is_none_or(|peer| peer.contact.link != link) {
            return Verdict::Stale;
        }
        for (number, arrival) in arrivals {
            let is_new = self.incoming(&cluster).hear_of(number);
            let known = self.incoming(&cluster).guests.remove(&number);
            let guest = match (arrival, known) {
                (Arrival::Admitted { submit, submitted, place }, _) if is_new => {
                    self.add_job(submit, submitted).map(|job| {
                        self.state.jobs.stand(job, Standing { place, is_lifted: false });
                        Guest { job, obeyed: 0, is_recalled: false }
                    })
                }
                (Arrival::Orders { orders, recalls }, Some(guest)) => {
                    Some(self.obey(&cluster, guest, orders, recalls))
                }
                (Arrival::Settled, Some(guest)) => {
                    self.dismiss(&cluster, guest.job);
                    None
                }
                _ => known,
            };
            self.incoming(&cluster).guests.extend(guest.map(|guest| (number, guest)));
            self.changes.push(Change::Guest(cluster.clone(), number));
        }
        Verdict::Done
    }

    /// Ends a guest if it waits, so that its origin may run it elsewhere.
    pub(super) fn send_home(&mut self, job: JobId) {
        self.cancel(job, &IndexSet::single(ArrayIndex::NONE), Termination::Recalled);
    }

    /// For a guest that has just been requeued.
    pub(super) fn send_home_if_recalled(&mut self, element: ElementId) {
        let guest = self.state.jobs.get(element.job).and_then(|job| self.state.peers.guest(job));
        if guest.is_some_and(|guest| guest.is_recalled) {
            self.send_home(element.job);
        }
    }

    fn obey(
        &mut self,
        cluster: &ClusterName,
        mut guest: Guest,
        orders: Vec<Order>,
        recalls: bool,
    ) -> Guest {
        for Order { number, control, is_by_owner } in orders {
            if number > guest.obeyed {
                guest.obeyed = number;
                self.control_guest(cluster, guest.job, control, is_by_owner);
            }
        }
        guest.is_recalled |= recalls;
        if guest.is_recalled {
            self.send_home(guest.job);
        }
        guest
    }

    /// Only after `bkill -r` at home is there anything left to end.
    fn dismiss(&mut self, cluster: &ClusterName, job: JobId) {
        self.control_guest(cluster, job, Control::Remove, false);
    }

    fn control_guest(
        &mut self,
        cluster: &ClusterName,
        id: JobId,
        control: Control,
        is_by_owner: bool,
    ) {
        // One that has finished must stay so: its origin may have logged that.
        let Some(job) = self.state.jobs.get(id).filter(|job| !job.is_finished()) else { return };
        let by =
            if is_by_owner { job.spec.user.clone() } else { UserName::administrator_of(cluster) };
        let remark = Remark { host: job.spec.from_host.clone(), text: String::new() };
        let selected = Selected { job: id, indices: IndexSet::single(ArrayIndex::NONE) };
        self.control(by, control, vec![selected], &remark);
    }

    fn incoming(&mut self, cluster: &ClusterName) -> &mut Incoming {
        &mut self.state.peers.all.get_mut(cluster).expect("the caller has found the peer").incoming
    }
}
