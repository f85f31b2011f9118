//! The real `dask-jobqueue`, unmodified.

use muster_tests::{Cluster, checkout, skip};
use serde_json::{Value, json};

#[test]
fn dask_starts_workers_computes_and_shuts_them_down() {
    let python = checkout().join(".deps/venv/bin/python");
    if !python.exists() {
        return skip("scripts/install-test-tools has not been run");
    }
    let cluster = Cluster::start();
    let script = checkout().join("tests/clients/dask_lsf.py");
    let ran = cluster.with("PYTHON", python).with("SCRIPT", script).run(r#""$PYTHON" "$SCRIPT""#);
    assert_eq!(ran.code, 0, "{}", ran.stderr);

    let mut jobs = cluster.listed("-a");
    jobs.sort_unstable();
    assert_eq!(jobs.len(), 2);
    assert_eq!(ran.stdout.parse::<Value>().unwrap(), json!({"result": 328_350, "jobs": jobs}));
    for job in jobs {
        // A worker may leave by itself before dask's bkill reaches it.
        let ending = cluster.ending(job);
        assert!(ending == "DONE - -" || ending.ends_with("job killed by owner"), "{ending}");
        assert_eq!(cluster.fields(job, "queue project memlimit"), "normal dask 1000 M");
    }
}
