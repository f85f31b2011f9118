//! The table's rows for `lsf.licensescheduler`.

use super::Form::{Lines, Table};
use super::Support::{Guard, Honoured, Needless, Only, Unsupported};
use super::{Row, Scope};

const FILE: &str = "lsf.licensescheduler";

const POLLING: Row =
    (Honoured, "LM_TYPE LMSTAT_PATH RLMSTAT_PATH LM_STAT_INTERVAL LM_STAT_TIMEOUT");

const COUNTING: Row = (Honoured, "CLUSTER_MODE FAST_DISPATCH LM_RESERVATION MUSTER_SHARE_BY");

const RECALL: Row = (
    Honoured,
    "LM_REMOVE_INTERVAL LM_REMOVE_SUSP_JOBS LM_REMOVE_SUSP_JOBS_INTERVAL MUSTER_RELEASE_TIMEOUT \
     PREEMPT_RESERVE LS_PREEMPT_PEER ENABLE_MINJOB_PREEMPTION LS_ENABLE_MAX_PREEMPT",
);

const MATCHING: Row = (Only("N"), "CHECKOUT_FROM_FIRST_HOST_ONLY MERGE_BY_SERVICE_DOMAIN");

const DEMAND: Row = (Needless, "DYNAMIC ENABLE_DYNAMIC_RUSAGE DEMAND_LIMIT");

const LENDING: Row = (Unsupported, "ALLOC_BUFFER PEAK_INUSE_PERIOD INUSE_FROM_RUSAGE");

pub static LICENCE_PARAMETERS: Scope = Scope {
    file: FILE,
    section: "Parameters",
    form: Lines,
    keywords: &[
        (Honoured, "ADMIN PROJECT_GROUP_PATH"),
        POLLING,
        COUNTING,
        RECALL,
        MATCHING,
        (Only("N"), "ENABLE_INTERACTIVE"),
        DEMAND,
        (Needless, "HOSTS PORT AUTH MBD_REFRESH_INTERVAL MBD_HEARTBEAT_INTERVAL EXT_FILTER_PORT"),
        (Needless, "BLC_HEARTBEAT_FACTOR HEARTBEAT_INTERVAL HEARTBEAT_TIMEOUT STANDBY_CONNTIMEOUT"),
        (Needless, "LIB_CONNTIMEOUT LIB_RECVTIMEOUT LS_DEBUG_BLC LS_DEBUG_BLD LS_DEBUG_CMD"),
        (Needless, "LS_LOG_MASK LOG_EVENT LOG_INTERVAL LS_STREAM_FILE LS_STREAM_SIZE"),
        (Needless, "LS_MAX_STREAM_FILE_NUMBER LS_MAX_STREAM_SIZE LS_MAX_TASKMAN_*"),
        LENDING,
        (Unsupported, "REMOTE_LMSTAT_PROTOCOL DISTRIBUTION_POLICY_VIOLATION_ACTION HIST_HOURS"),
    ],
};

pub static LICENCE_CLUSTERS: Scope = Scope {
    file: FILE,
    section: "Clusters",
    form: Table("CLUSTERS"),
    keywords: &[(Honoured, "CLUSTERS")],
};

pub static SERVICE_DOMAIN: Scope = Scope {
    file: FILE,
    section: "ServiceDomain",
    form: Lines,
    keywords: &[
        (Honoured, "NAME MUSTER_STATUS_COMMAND MUSTER_REMOVE_COMMAND"),
        (Guard, "LIC_SERVERS"),
        POLLING,
        (Needless, "LIC_COLLECTOR"),
        (Unsupported, "REMOTE_LMSTAT_SERVERS LIC_FLEX_API_ENABLE"),
    ],
};

pub static LICENCE_PROJECTS: Scope = Scope {
    file: FILE,
    section: "Projects",
    form: Table("PROJECTS"),
    keywords: &[(Honoured, "PROJECTS PRIORITY DESCRIPTION")],
};

pub static PROJECT_GROUP: Scope = Scope {
    file: FILE,
    section: "ProjectGroup",
    form: Table("GROUP"),
    keywords: &[
        (Guard, "GROUP SHARES OWNERSHIP LIMITS NON_SHARED"),
        (Honoured, "PRIORITY"),
        (Needless, "DESCRIPTION"),
    ],
};

pub static FEATURE: Scope = Scope {
    file: FILE,
    section: "Feature",
    form: Lines,
    keywords: &[
        (Honoured, "NAME LM_LICENSE_NAME FLEX_NAME PREEMPT_ORDER"),
        (Guard, "MUSTER_TOKENS DISTRIBUTION NON_SHARED_DISTRIBUTION GROUP GROUP_DISTRIBUTION"),
        (Guard, "SERVICE_DOMAINS CLUSTER_DISTRIBUTION WORKLOAD_DISTRIBUTION LOCAL_TO"),
        (Guard, "LS_FEATURE_PERCENTAGE LS_ACTIVE_PERCENTAGE"),
        COUNTING,
        RECALL,
        MATCHING,
        DEMAND,
        LENDING,
        (Unsupported, "ALLOCATION ACCINUSE_INCLUDES_OWNERSHIP FEATURE_DELTA LS_WAIT_TO_PREEMPT"),
        (Unsupported, "PREEMPT_LSF RETENTION_FACTOR"),
    ],
};

pub static FEATURE_GROUP: Scope = Scope {
    file: FILE,
    section: "FeatureGroup",
    form: Lines,
    keywords: &[(Honoured, "NAME FEATURE_LIST")],
};
