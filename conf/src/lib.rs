//! Reads LSF's configuration files into a checked ClusterConfig.
