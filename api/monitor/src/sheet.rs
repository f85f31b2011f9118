//! What a daemon says of itself at one moment.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::SystemTime;

use prometheus::TextEncoder;
use prometheus::proto::{Counter, Gauge, LabelPair, Metric, MetricFamily, MetricType};

use crate::Room;

/// A daemon's metrics, and what keeps it from its work.
pub struct Sheet {
    families: BTreeMap<&'static str, MetricFamily>,
    pub(crate) troubles: Vec<String>,
}

/// One metric, which takes a value for each set of labels.
pub struct Series<'a>(&'a mut MetricFamily);

impl Sheet {
    /// With what every daemon has. It is a `master` or a `slave`, and its data is in `directory`.
    pub fn new(role: &str, directory: &Path) -> Self {
        let mut sheet = Self { families: BTreeMap::new(), troubles: Vec::new() };
        let labels = [("role", role), ("version", env!("CARGO_PKG_VERSION"))];
        sheet.gauge("muster_build_info", "The daemon's role and release").with(&labels, 1.0);
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        sheet.gauge("muster_time_seconds", "Its clock").set(now.as_secs_f64());
        if let Ok(Room { free_bytes, size_bytes, .. }) = Room::at(directory) {
            sheet.gauge("muster_disk_free_bytes", "Room for its data").set(free_bytes as f64);
            sheet.gauge("muster_disk_size_bytes", "The size of that disk").set(size_bytes as f64);
        }
        sheet
    }

    /// A figure that rises and falls.
    pub fn gauge(&mut self, name: &'static str, help: &str) -> Series<'_> {
        self.series(name, help, MetricType::GAUGE)
    }

    /// A count that only grows, until it begins again at 0.
    pub fn counter(&mut self, name: &'static str, help: &str) -> Series<'_> {
        self.series(name, help, MetricType::COUNTER)
    }

    /// Has the daemon count as not ready, for this reason.
    pub fn complain(&mut self, trouble: impl Into<String>) {
        self.troubles.push(trouble.into());
    }

    fn series(&mut self, name: &'static str, help: &str, kind: MetricType) -> Series<'_> {
        Series(self.families.entry(name).or_insert_with(|| {
            let mut family = MetricFamily::default();
            family.set_name(name.into());
            family.set_help(help.into());
            family.set_field_type(kind);
            family
        }))
    }

    /// In Prometheus's text format.
    pub(crate) fn into_text(mut self) -> prometheus::Result<String> {
        let is_ready = self.troubles.is_empty();
        self.gauge("muster_ready", "Whether /ready answers 200").set(is_ready);
        let families = self.families.into_values().filter(|it| !it.get_metric().is_empty());
        TextEncoder::new().encode_to_string(&families.collect::<Vec<_>>())
    }
}

impl Series<'_> {
    /// Gives it its only value.
    pub fn set(&mut self, value: impl Into<f64>) {
        self.with(&[], value);
    }

    /// Gives it a value for these labels, each a name and a text.
    pub fn with(&mut self, labels: &[(&str, &str)], value: impl Into<f64>) {
        let mut metric = Metric::default();
        metric.set_label(labels.iter().map(label).collect());
        if self.0.get_field_type() == MetricType::COUNTER {
            let mut counter = Counter::default();
            counter.set_value(value.into());
            metric.set_counter(counter);
        } else {
            let mut gauge = Gauge::default();
            gauge.set_value(value.into());
            metric.set_gauge(gauge);
        }
        self.0.mut_metric().push(metric);
    }
}

fn label((name, text): &(&str, &str)) -> LabelPair {
    let mut pair = LabelPair::default();
    pair.set_name((*name).into());
    pair.set_value((*text).into());
    pair
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_stays_text_and_a_metric_with_no_value_is_left_out() {
        let mut sheet = Sheet::new("slave", Path::new("/"));
        sheet.counter("odd_total", "Odd").with(&[("path", "a\"} 1\nb")], 2);
        sheet.gauge("empty", "Nothing");
        sheet.complain("tired");
        let text = sheet.into_text().unwrap();
        assert!(text.contains("counter\nodd_total{path=\"a\\\"} 1\\nb\"} 2\n"), "{text}");
        assert!(text.contains("\nmuster_ready 0\n") && !text.contains("empty"), "{text}");
    }
}
