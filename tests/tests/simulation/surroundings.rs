//! All that a node can reach outside itself.

use crate::licence_server::LicenceServer;
use crate::network::Network;
use crate::sabotage::Saboteur;
use crate::witness::Witness;

pub struct Surroundings {
    pub network: Network,
    pub licences: LicenceServer,
    pub witness: Witness,
    pub saboteur: Saboteur,
    /// Which edition of the files each cluster's masters would read now.
    pub editions: [usize; 2],
}
