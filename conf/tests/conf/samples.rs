//! Real sites' files, which are kept beside the repository.

use std::fs;
use std::path::Path;

use muster_model::SlotLimit;

use crate::site::Site;

const PLACEHOLDERS: [(&str, &str); 5] = [
    ("__LSFADMIN__", "ann"),
    ("__HOSTNAME__", "node1"),
    ("__OS__", "LINUX64"),
    ("__CLUSTERNAME__", "jhlava"),
    ("_CFN_LSF_CLUSTER_NAME_", "aws"),
];

fn filled_in(sample: &Path) -> Site {
    let mut site = Site::empty().with("lsf.conf", "MUSTER_CLUSTER=sample");
    for entry in fs::read_dir(sample).unwrap().map(Result::unwrap) {
        let text = fs::read_to_string(entry.path()).unwrap();
        let text = text.replace("__LAVATOP__/conf", site.path().to_str().unwrap());
        let text = PLACEHOLDERS.iter().fold(text, |text, (name, value)| text.replace(name, value));
        site = site.with(entry.file_name(), text);
    }
    site
}

#[test]
fn every_sample_loads() {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/samples/lsf-conf");
    if !samples.is_dir() {
        return eprintln!("skipped: there are no samples in {}", samples.display());
    }
    for (sample, default_queue, queues, warning) in [
        ("aws-eda-workshop", "verif", 3, "\"RC_HOSTS\" is not supported"),
        ("azure-cyclecloud", "ondemand", 6, "\"FAIRSHARE\" is not supported"),
        ("jhlava", "normal", 1, "\"LSB_MAILTO\" is not supported"),
        ("lsf-docker-boinc", "default", 1, "lsb.applications: this file is not supported"),
    ] {
        let loaded = filled_in(&samples.join(sample)).load().unwrap_or_else(|it| panic!("{it}"));
        let cluster = loaded.configuration.cluster;
        assert_eq!(cluster.parameters.default_queues[0].as_str(), default_queue);
        assert_eq!(
            (cluster.queues.len(), cluster.slots.default),
            (queues, Some(SlotLimit::PerCpu))
        );
        let warnings: Vec<_> = loaded.warnings.iter().map(ToString::to_string).collect();
        assert!(warnings.iter().any(|it| it.contains(warning)), "{warnings:#?}");
        assert!(warnings.iter().all(|it| it.contains("supported")), "{warnings:#?}");
    }
}
