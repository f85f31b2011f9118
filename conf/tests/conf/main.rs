//! Loads whole directories of files, as a master does.

mod directives;
mod hosts;
mod layouts;
mod queues;
mod robustness;
mod samples;
mod site;
