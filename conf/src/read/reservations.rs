//! The `ResourceReservation` sections of `lsb.resources`.

use muster_model::{List, ReservationRight};

use super::Draft;
use crate::problem::Report;
use crate::support::RESERVATION_RIGHT;
use crate::syntax::sections::Sections;
use crate::syntax::values;

pub fn read(lsb_resources: &Sections, draft: &mut Draft, report: &mut Report) {
    for record in lsb_resources.records(&RESERVATION_RIGHT, report) {
        record.require(&["NAME"], report);
        let users =
            record.read_noting("USERS", report, |text, notes| draft.users.list(text, notes));
        let hosts =
            record.read_noting("HOSTS", report, |text, notes| draft.hosts.list(text, notes));
        let windows = record.read("TIME_WINDOW", report, values::windows).unwrap_or_default();
        let (users, hosts) = (users.unwrap_or_else(List::all), hosts.unwrap_or_else(List::all));
        let name = record.read("NAME", report, values::name);
        let right = name.map(|name| ReservationRight { name, users, hosts, windows });
        draft.cluster.reservation_rights.extend(right);
    }
}
