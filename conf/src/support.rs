//! The one table of what Muster does with each file, section, keyword and column.
//!
//! Whatever it does not list gets a warning.

use crate::problem::Grade;
use Support::{Guard, Honoured, Needless, Only};

/// What Muster does with something that it knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    /// It takes effect. A bad value is skipped with a warning.
    Honoured,
    /// It takes effect. A bad value is an error, since skipping it would lift a restriction.
    Guard,
    /// It tunes something that Muster does not have.
    Needless,
    /// Muster always behaves as these values ask. Any other gets a warning.
    Only(&'static [&'static str]),
}

/// One kind of section. The keywords of `lsf.conf` form one that has no name.
#[derive(Debug)]
pub struct Scope {
    pub file: &'static str,
    pub section: &'static str,
    /// Keywords or columns in upper case, parted by blanks.
    keywords: &'static [(Support, &'static str)],
}

/// Files that tune something that Muster does not have.
pub const NEEDLESS_FILES: [&str; 4] = ["lsb.modules", "lsf.entitlement", "lsf.task", "lsf.tasks"];

const YES: Support = Only(&["Y", "yes", "1"]);

pub static LSF_CONF: Scope = Scope {
    file: "lsf.conf",
    section: "",
    keywords: &[
        (Guard, "LSF_CONFDIR LSB_CONFDIR MUSTER_CLUSTER MUSTER_MIN_JOB_UID"),
        (Guard, "LSF_UNIT_FOR_LIMITS LSB_JOB_MEMLIMIT LSB_MEMLIMIT_ENFORCE"),
        (Honoured, "LSF_MASTER_LIST MUSTER_ADMIN_HOSTS LSF_ROOT_USER MUSTER_LOG_ENTRIES"),
        (Honoured, "MUSTER_SOCKET MUSTER_RETRY_SECONDS LSB_BSUB_PARSE_SCRIPT LSB_STDOUT_DIRECT"),
        (Honoured, "LSB_BJOBS_FORMAT LSB_SHORT_HOSTLIST LSB_JOBID_DISP_LENGTH"),
        (Honoured, "LSB_BJOBS_CONSISTENT_EXIT_CODE"),
        (Needless, "LSF_TOP LSF_ENVDIR LSB_SHAREDIR LSF_LOGDIR LSF_SERVERDIR LSF_BINDIR"),
        (Needless, "LSF_LIBDIR LSF_MANDIR LSF_INCLUDEDIR LSF_MISC LSF_MACHDEP LSF_INDEP"),
        (Needless, "LSF_LIM_PORT LSF_RES_PORT LSB_MBD_PORT LSB_SBD_PORT LSB_QUERY_PORT"),
        (Needless, "LSF_VERSION LSF_ENTITLEMENT_FILE LSF_LICENSE_FILE LSF_AUTH LSF_LOG_MASK"),
        (Needless, "LSF_STRIP_DOMAIN LSF_SERVER_HOSTS LSF_ENABLE_EGO LSF_EGO_ENVDIR"),
        (Needless, "LSF_PROCESS_TRACKING LSF_LINUX_CGROUP_ACCT"),
    ],
};

pub static CLUSTERS: Scope =
    Scope { file: "lsf.shared", section: "Cluster", keywords: &[(Honoured, "CLUSTERNAME")] };

pub static HOST_TYPES: Scope =
    Scope { file: "lsf.shared", section: "HostType", keywords: &[(Needless, "TYPENAME")] };

pub static HOST_MODELS: Scope = Scope {
    file: "lsf.shared",
    section: "HostModel",
    keywords: &[(Needless, "MODELNAME CPUFACTOR ARCHITECTURE")],
};

pub static CLUSTER_ADMINS: Scope = Scope {
    file: "lsf.cluster",
    section: "ClusterAdmins",
    keywords: &[(Honoured, "ADMINISTRATORS")],
};

pub static CLUSTER_HOSTS: Scope = Scope {
    file: "lsf.cluster",
    section: "Host",
    keywords: &[(Honoured, "HOSTNAME"), (Only(&["!"]), "MODEL TYPE"), (YES, "SERVER")],
};

pub static PARAMETERS: Scope = Scope {
    file: "lsb.params",
    section: "Parameters",
    keywords: &[
        (Honoured, "DEFAULT_QUEUE DEFAULT_PROJECT CLEAN_PERIOD MAX_JOB_ARRAY_SIZE"),
        (Honoured, "JOB_TERMINATE_INTERVAL JOB_DEP_LAST_SUB"),
        (Guard, "RESOURCE_RESERVE_PER_TASK RESOURCE_RESERVE_PER_SLOT MUSTER_JOURNAL_DAYS"),
        (YES, "ABS_RUNLIMIT PARALLEL_SCHED_BY_SLOT"),
        (Only(&["0"]), "JOB_ACCEPT_INTERVAL"),
        (Needless, "MBD_SLEEP_TIME SBD_SLEEP_TIME JOB_SCHEDULING_INTERVAL MAX_SBD_FAIL"),
        (Needless, "MAX_JOB_NUM MAX_JOBID MAX_CONCURRENT_QUERY NEWJOB_REFRESH"),
        (Needless, "RELAX_JOB_DISPATCH_ORDER JOB_ARRAY_EVENTS_COMBINE"),
    ],
};

pub static QUEUE: Scope = Scope {
    file: "lsb.queues",
    section: "Queue",
    keywords: &[
        (Honoured, "QUEUE_NAME DESCRIPTION PRIORITY NICE ADMINISTRATORS"),
        (Guard, "USERS HOSTS RUNLIMIT MEMLIMIT"),
        (Only(&["0"]), "JOB_ACCEPT_INTERVAL NEW_JOB_SCHED_DELAY"),
    ],
};

pub static HOST_SLOTS: Scope =
    Scope { file: "lsb.hosts", section: "Host", keywords: &[(Guard, "HOST_NAME MXJ")] };

pub static HOST_GROUPS: Scope = Scope {
    file: "lsb.hosts",
    section: "HostGroup",
    keywords: &[(Guard, "GROUP_NAME GROUP_MEMBER"), (Only(&["N", "no"]), "CONDENSE")],
};

/// Read only so that the name of a group is not taken for that of a user.
pub static USER_GROUPS: Scope =
    Scope { file: "lsb.users", section: "UserGroup", keywords: &[(Needless, "GROUP_NAME")] };

static SCOPES: [&Scope; 11] = [
    &LSF_CONF,
    &CLUSTERS,
    &HOST_TYPES,
    &HOST_MODELS,
    &CLUSTER_ADMINS,
    &CLUSTER_HOSTS,
    &PARAMETERS,
    &QUEUE,
    &HOST_SLOTS,
    &HOST_GROUPS,
    &USER_GROUPS,
];

impl Scope {
    /// The kind of section that `Begin section` opens in `file`.
    pub fn find(file: &str, section: &[u8]) -> Option<&'static Self> {
        let named = |scope: &&Self| section.eq_ignore_ascii_case(scope.section.as_bytes());
        SCOPES.into_iter().filter(|scope| scope.file == file).find(named)
    }

    /// What Muster does with an upper-case keyword.
    pub fn support(&self, keyword: &str) -> Option<Support> {
        let listed = |names: &str| names.split(' ').any(|name| name == keyword);
        self.keywords.iter().find(|(_, names)| listed(names)).map(|(support, _)| *support)
    }

    /// The grade of a header or a row that cannot be read.
    pub fn grade(&self) -> Grade {
        let guarded = self.keywords.iter().any(|(support, _)| *support == Guard);
        if guarded { Grade::Error } else { Grade::Warning }
    }
}

impl Support {
    /// The grade of a value that cannot be read.
    pub fn grade(self) -> Grade {
        if self == Guard { Grade::Error } else { Grade::Warning }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_documentation_names_everything_in_the_table() {
        let page = include_str!("../../docs/configuration.md").to_ascii_uppercase();
        let keywords = SCOPES.iter().flat_map(|scope| scope.keywords);
        for name in keywords.flat_map(|(_, names)| names.split(' ')).chain(NEEDLESS_FILES) {
            assert!(page.contains(&format!("`{}`", name.to_ascii_uppercase())), "{name}");
        }
    }
}
