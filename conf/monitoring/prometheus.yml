# Prometheus for one Muster cluster. Put in your own hosts, and the ports that lsf.conf gives.
global:
  scrape_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: muster
    static_configs:
      - targets: ["head1:9750", "head2:9750", "head3:9750", "node1:9751", "node2:9751"]
